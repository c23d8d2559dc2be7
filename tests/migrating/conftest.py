# These need large libraries, so they run only when named, as `make test-migrating` does.
collect_ignore = ["heavy"]
