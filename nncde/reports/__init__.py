"""The reports of `validate` and `explain`: tables, text summaries and HTML pages."""
