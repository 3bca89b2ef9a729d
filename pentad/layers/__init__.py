"""Keras layers that several tasks use.

A saved model stores each layer's class name, config keys and sublayer attribute names, and the parameter names of
`build` and `call`. Renaming any of them breaks existing runs.
"""
