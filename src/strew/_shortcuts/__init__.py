def with_shortcuts(op):
    return op.function
