"""Process-level resources: TensorFlow start-up, clusters, threads, memory and time budgets."""
