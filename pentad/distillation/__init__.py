"""Knowledge distillation from a pretrained BERT teacher into a task's student model."""
