# Third-party packages come from the locked environment, so run Bazel inside it:
#   uv run bazel run //:ttn -- tasks
#   uv run bazel test //...

load(":tests/bazel/pytest.bzl", "pytest_test")

package(default_visibility = ["//visibility:public"])

# Each layer depends on the one below it.
[
    py_library(
        name = layer + "_lib",
        srcs = glob([layer + "/**/*.py"]),
        data = glob(
            [layer + "/**"],
            exclude = [
                "**/*.py",
                "**/*.pyc",
            ],
        ),
        deps = below,
    )
    for layer, below in {
        "benchmarks": [":pipeline_lib"],
        "pipeline": [":components_lib"],
        "components": [":ttn_keras_lib"],
        "ttn_keras": [":schemas_lib"],
        "schemas": [],
    }.items()
]

py_binary(
    name = "ttn",
    srcs = ["pipeline/__main__.py"],
    legacy_create_init = False,
    main = "pipeline/__main__.py",
    deps = [":pipeline_lib"],
)

# The install tests build from a checkout with uv, so they are not Bazel's to run.
TESTS = glob(
    ["tests/**/test_*.py"],
    exclude = ["tests/test_install.py"],
)

py_library(
    name = "test_support",
    testonly = True,
    srcs = glob(["tests/**/*.py"]),
    deps = [":benchmarks_lib"],
)

filegroup(
    name = "files_that_tests_read",
    srcs = glob(
        [
            "*.md",
            "docs/**",
            "tests/**",
        ],
        exclude = [
            "tests/**/*.py",
            "**/*.pyc",
        ],
    ) + [
        ".bazelrc",
        ".ci/run",
        "LICENSE",
        "pyproject.toml",
        "uv.lock",
    ],
)

# A folder's tests share their imports and fixtures. A file outside any folder stands alone.
GROUPS = {file: file.split("/")[1].removeprefix("test_").removesuffix(".py") for file in TESTS}

[
    pytest_test(
        name = group + "_test",
        timeout = "eternal",
        srcs = [file for file in TESTS if GROUPS[file] == group],
        # Whole runs take as long as all the rest, so they get two cores.
        args = ["-n2"] if group == "pipeline" else [],
        tags = ["cpu:2"] if group == "pipeline" else [],
    )
    for group in depset(GROUPS.values()).to_list()
]

pytest_test(
    name = "slow_test",
    timeout = "eternal",
    srcs = TESTS,
    args = ["-mslow"],
    tags = [
        "exclusive",
        "local",  # it downloads a model into the usual cache
        "slow",
    ],
)
