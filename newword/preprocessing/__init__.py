"""Conversion of posts and of jieba's dictionary to arrays of symbols."""
