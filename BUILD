# Third-party packages come from the locked environment, so run Bazel inside it:
#   uv run bazel run //:ttn -- tasks

package(default_visibility = ["//visibility:public"])

py_library(
    name = "schemas_lib",
    srcs = glob(["schemas/**/*.py"]),
    data = ["schemas/record.pbtxt"],
    imports = ["."],
)

py_library(
    name = "ttn_keras_lib",
    srcs = glob(["ttn_keras/**/*.py"]),
    data = glob(["ttn_keras/**/*.csv"]),
    deps = [":schemas_lib"],
)

py_library(
    name = "components_lib",
    srcs = glob(["components/**/*.py"]),
    deps = [":ttn_keras_lib"],
)

py_library(
    name = "pipeline_lib",
    srcs = glob(["pipeline/**/*.py"]),
    deps = [":components_lib"],
)

py_binary(
    name = "ttn",
    srcs = ["pipeline/__main__.py"],
    main = "pipeline/__main__.py",
    deps = [":pipeline_lib"],
)
