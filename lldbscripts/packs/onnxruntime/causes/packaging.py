"""The known causes of failures in ONNX Runtime: its libraries, classes and CPU support."""

from __future__ import annotations

from ....api import KnownCause, Signs

_RUNNING = "OrtSession_run|OrtApis::Run|InferenceSession::Run"
# The address of a fault from before SME: https://github.com/microsoft/onnxruntime/issues/17541
_OLDER_SIGILL = r"^0x\w+7fc$"

CAUSES = (
    KnownCause(
        "onnxruntime-two-versions",
        "bad-library",
        "The libonnxruntime.so that was loaded is of another version than its user was built "
        "with, often because two packages each bring one.",
        "Make all packages use exactly one version, or rebuild the binding against yours. "
        "pickFirst only hides the clash.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/566",
        [
            Signs(
                log=(
                    r'cannot locate symbol "Ort(GetApiBase|SessionOptionsAppend\w+)"',
                    r"version .VERS_1\.[\d.]+' not found",
                    r"The requested API version \[\d+\] is not available",
                    r"The given version \[\d+\] is not supported, only version",
                    "mismatch between the ORT class files and the ORT native library",
                    "is not compatible with the ONNX Runtime binary found at",
                    "Onnxruntime is installed but is too old",
                )
            ),
            Signs(null=True, top="^Ort::(Env::Env|GetApi)$", confidence="possible"),
        ],
    ),
    KnownCause(
        "onnxruntime-library-not-loaded",
        "bad-library",
        "The binding could not load ONNX Runtime's native library.",
        "Package the library for this system and ABI: in .NET, reference Microsoft.ML.OnnxRuntime "
        "from the app's own project. With Rust's load-dynamic, set ORT_DYLIB_PATH to it.",
        "https://github.com/pykeio/ort/issues/290",
        [
            Signs(
                log=(
                    "error occurred while attempting to load the ONNX Runtime binary",
                    "Failed to load ONNX Runtime dylib: failed to load",
                    r"Failed to load onnxruntime\. (Please make sure|Set ORTGENAI)",
                ),
                unless="dlopen failed",
            ),
            Signs(
                log=r"type initializer for 'Microsoft\.ML\.OnnxRuntime\.NativeMethods' threw",
                unless="dlopen failed",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "onnxruntime-python-module",
        "bad-library",
        "The onnxruntime package has no native module for this Python, as when Termux has updated "
        "Python since the package was built.",
        "Install or build the package for this version of Python.",
        "https://github.com/termux/termux-packages/issues/28769",
        [
            Signs(
                log=r"No module named 'onnxruntime\.capi\.onnxruntime_pybind11_state",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "onnxruntime-custom-library",
        "bad-library",
        "The library of custom operators, such as onnxruntime-extensions, did not load, or is not "
        "the one that has RegisterCustomOps.",
        "Add the extensions package for this system, and in Java pass "
        "OrtxPackage.getLibraryPath().",
        "https://github.com/microsoft/onnxruntime/blob/c9bdbd70c5/onnxruntime/core/session/onnxruntime_c_api.cc",
        [
            Signs(
                log=(
                    "Failed to (get|find) symbol RegisterCustomOps",
                    "RegisterCustomOps(Library|UsingFunction): (Failed|Entry point|.*not found)",
                    r"Failed to load library \S*ortextensions",
                    "ONNX Runtime extensions library was not found",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-dotnet-aot",
        "bad-library",
        "This release of the .NET package has a delegate that iOS cannot compile ahead of time.",
        "Update Microsoft.ML.OnnxRuntime: 1.15 and 1.16 have the bug.",
        "https://github.com/microsoft/onnxruntime/issues/18363",
        [Signs(log=r"Attempting to JIT compile method .*OnnxRuntime\.NativeMethods/D")],
    ),
    KnownCause(
        "onnxruntime-react-native-not-linked",
        "bad-library",
        "The native module of onnxruntime-react-native is not registered in this app.",
        "On Android, add OnnxruntimePackage() to getPackages() in MainApplication. On iOS, add the "
        "package's pod to the Podfile. Then build the app again.",
        "https://github.com/microsoft/onnxruntime/issues/26796",
        [
            Signs(log="Cannot read property 'install' of null", also="(?i)onnxruntime"),
            Signs(log=r"Can't load a model: null is not an object .*\]\.loadModel"),
            Signs(log=r"OrtApi is not initialized\. Please make sure", confidence="possible"),
        ],
    ),
    KnownCause(
        "onnxruntime-no-bigint",
        "runtime-error",
        "This JavaScript engine has no BigInt64Array, which a tensor of int64 needs.",
        "Use an engine that has it, or export the model with int32 inputs and outputs.",
        "https://github.com/microsoft/onnxruntime/issues/14770",
        [Signs(log="Can't find variable: BigInt64Array", confidence="possible")],
    ),
    KnownCause(
        "onnxruntime-thread-affinity",
        "runtime-error",
        "ONNX Runtime could not pin a thread to a core that this process may not use. Newer "
        "releases log this and go on.",
        "Set the session's number of intra-op threads, which turns the pinning off.",
        "https://github.com/rupeshs/fastsdcpu/issues/241",
        [Signs(log=r"env\.cc:\d+ .*pthread_setaffinity_np failed", confidence="possible")],
        broad=True,
    ),
    KnownCause(
        "onnxruntime-classes-stripped",
        "jni-error",
        "ONNX Runtime's JNI code looked up one of its Java classes or methods, and R8 had removed "
        "or renamed it.",
        "Add `-keep class ai.onnxruntime.** { *; }` to proguard-rules.pro.",
        "https://github.com/microsoft/onnxruntime/issues/17847",
        [
            Signs(
                log="(ClassNotFoundException|NoSuchMethodError).*ai[./]onnxruntime",
                unless="Failed resolution of: Lai/onnxruntime/OrtEnvironment",
            ),
            Signs(log="(java_class|mid) == null", module="onnxruntime4j_jni"),
            Signs(log="(java_class|mid) == null", also=r"ai\.onnxruntime\."),
            Signs(
                frame="^art::.*::(Get(Static)?MethodID|FindClass|NewObjectV?)$",
                top=r"onnxruntime4j_jni|^convertTo\w+Info$",
                message="^$",
                signal="SIGABRT|^$",
            ),
        ],
    ),
    KnownCause(
        "onnxruntime-arm32-unaligned",
        "misaligned-access",
        "On 32-bit Arm, ONNX Runtime itself reads tensor data that is not aligned, as it does "
        "while it optimizes a graph.",
        "On armeabi-v7a turn graph optimization off, or optimize the model beforehand. Try a "
        "newer release, and ship arm64-v8a.",
        "https://github.com/microsoft/onnxruntime/issues/27311",
        [
            Signs(
                signal="BUS_ADRALN",
                cpu=r"^arm\b",
                top=r"^libonnxruntime(\.so)?$",
                unless=_RUNNING,
            ),
            Signs(
                signal="^(SIGBUS)?$",
                cpu=r"^arm\b",
                top=r"^libonnxruntime(\.so)?$",
                unless=f"^abort$|{_RUNNING}",
                confidence="possible",
            ),
            Signs(  # the paste lacks the ABI, but the address has 32 bits
                signal="BUS_ADRALN",
                cpu="^$",
                address=r"^0x\w{8}$",
                top=r"^libonnxruntime(\.so)?$",
                unless=_RUNNING,
            ),
        ],
    ),
    KnownCause(
        "onnxruntime-sme2-on-sme",
        "unsupported-instruction",
        "ONNX Runtime 1.23 and early 1.24 choose KleidiAI's SME2 kernels on a CPU that has only "
        "SME, such as the SM8850.",
        "Update ONNX Runtime, or the package that bundles it, to 1.24.4 or later, or turn "
        "KleidiAI off with the session option mlas.disable_kleidiai=1.",
        "https://github.com/microsoft/onnxruntime/issues/26377",
        [
            Signs(signal="SIGILL", module="libonnxruntime", cpu="SME", unless="sdk_gphone"),
            Signs(
                signal="SIGILL",
                module="libonnxruntime",
                frame=r"^kai_\w+_sme2|^ArmKleidiAI::",
                unless="sdk_gphone",
            ),
            Signs(signal="SIGILL|^$", top=r"^libonnxruntime\.so\+0x766968$"),  # 1.23.2 for arm64
            Signs(signal="SIGILL", top="^libonnxruntime", cpu="^arm64$", device="SM88(50|45)"),
            Signs(
                signal="SIGILL",
                top="^libonnxruntime",
                cpu="^(arm64)?$",
                device=r":1[6-9]/|\A\Z",
                unless=f"sdk_gphone|{_OLDER_SIGILL}",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "onnxruntime-id-register",
        "unsupported-instruction",
        "ONNX Runtime 1.16.0 and 1.16.1 read a CPU ID register that this device does not let apps "
        "read.",
        "Use ONNX Runtime 1.16.2 or later.",
        "https://github.com/microsoft/onnxruntime/issues/17851",
        [
            Signs(signal="SIGILL", top="^MLAS_PLATFORM::MLAS_PLATFORM"),
            Signs(signal="SIGILL", top="^libonnxruntime", cpu=r"\bd53806[01]\w$"),
            Signs(
                signal="SIGILL",
                top="^libonnxruntime",
                address=_OLDER_SIGILL,
                unless=":1[6-9]/",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "onnxruntime-jni-not-loaded",
        "bad-library",
        "ONNX Runtime's JNI library was not loaded yet, or is not the one for Android.",
        "Call OrtEnvironment.getEnvironment() before you make SessionOptions, and depend on "
        "onnxruntime-android, not on the desktop jar.",
        "https://github.com/microsoft/onnxruntime/issues/16434",
        [
            Signs(
                log=r"No implementation found for long ai\.onnxruntime\.\S+\.createOptions",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "onnxruntime-extensions-opencv",
        "unsupported-instruction",
        "The OpenCV in this app, such as the one inside onnxruntime-extensions, was built for CPU "
        "features that it did not find.",
        "Drop the extensions package if you do not use it, update it, or ship arm64-v8a.",
        "https://github.com/microsoft/onnxruntime-inference-examples/issues/463",
        [Signs(log="Missing support for required CPU baseline features")],
    ),
    KnownCause(
        "onnxruntime-provider-not-built",
        "missing-backend",
        "This build of ONNX Runtime does not have the {provider:requested} execution provider.",
        "Use the package that has it, such as onnxruntime-android-qnn, or build with it. Check "
        "that no second libonnxruntime.so replaces that one.",
        "https://github.com/microsoft/onnxruntime-inference-examples/issues/397",
        [
            Signs(
                log=(
                    r"\b(?P<provider>\w+) (?i:execution provider) is not (supported"
                    "|enabled) in this build",
                    r"This binary was not compiled with (?P<provider>\w+) support",
                    r"Unknown provider name '(?P<provider>\w+)",
                    r"INVALID_PROVIDER, Provider (?P<provider>\w+) is not supported",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-feature-not-built",
        "missing-backend",
        "This build of ONNX Runtime leaves out a feature that was asked for: {feature}.",
        "Use the full onnxruntime-android package, or onnxruntime-training-android to train. "
        "Check that no second libonnxruntime.so replaces it.",
        "https://github.com/microsoft/onnxruntime/blob/c9bdbd70c5/onnxruntime/core/session/onnxruntime_c_api.cc",
        [
            Signs(
                log=(
                    "(?P<feature>Training) is (not enabled in this|disabled in the current) build",
                    r"(?P<feature>Custom operator (API|libraries)) (is|are) not \w+ in this build",
                    "(?P<feature>Custom operators in onnxruntime-extensions) are not enabled",
                    "(?P<feature>SparseTensor|Map type) is not supported in this build",
                )
            )
        ],
    ),
)
