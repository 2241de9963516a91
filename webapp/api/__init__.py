"""The REST API. Like the pages, it is thin, and calls the other apps' services."""
