"""Other libraries. Each module here is imported only when one of that library's objects arrives."""
