"""Loading and validation of posts, dates and word lists."""
