# These need a GPU or Triton's interpreter, so they run only when named, as `make test-cuda` does.
collect_ignore = ["cuda"]
