"""The rule that every test target is made with."""

_MAIN = "tests/bazel/main.py"

def pytest_test(name, srcs, args = [], **kwargs):
    native.py_test(
        name = name,
        srcs = srcs + [_MAIN],
        main = _MAIN,
        args = args + srcs,
        data = [":files_that_tests_read"],
        deps = [":test_support"],
        legacy_create_init = False,
        **kwargs
    )
