"""Starting the backend."""

from ...support import run_python


def test_listing_it_imports_neither_torch_nor_triton_and_it_is_not_the_default():
    code = """
        import sys, strew
        from strew._cli import main
        main(["info"])
        print("cuda" in strew.backends(), strew.get_backend(), {"torch", "triton"} & {*sys.modules})
    """
    printed = run_python(code)
    assert printed.endswith("True cpu set()")
    assert "needs at run time: a C compiler and Python's headers" in printed


def test_without_triton_it_says_what_it_needs():
    code = "import sys; sys.modules['triton'] = None; from strew._cli import main; main(['info'])"
    assert "cuda: missing, because it needs torch and Triton" in run_python(code)
