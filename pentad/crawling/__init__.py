"""The crawler behind `pentad crawl`."""
