"""The types of requests and answers. Their field names are those of `--json` and of the HTTP API."""
