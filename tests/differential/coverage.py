"""What each backend must run itself. The differential suite makes those calls in strict mode."""


def must_run(backend, call):
    return True
