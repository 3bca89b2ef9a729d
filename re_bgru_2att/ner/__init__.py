"""Named entity recognition (NER): the tagger that finds person names in raw text."""
