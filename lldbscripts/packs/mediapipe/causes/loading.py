"""The known causes of failures in MediaPipe: loading its library and its models."""

from __future__ import annotations

from ....api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "mediapipe-classes-renamed",
        "jni-error",
        "R8 renamed or removed protobuf fields, Flogger classes or callbacks that a library such "
        "as MediaPipe finds by name.",
        "Add `-keepclassmembers class * extends com.google.protobuf.GeneratedMessageLite { *; }`. "
        "For MediaPipe also add `-keep class com.google.mediapipe.** { *; }`, and the same for "
        "com.google.common.flogger.",
        "https://github.com/google-ai-edge/mediapipe/issues/5514",
        [
            Signs(
                log=(
                    r"Field \w+_ for \S+ not found\. Known fields are",
                    "no caller found on the stack for:",
                )
            ),
            Signs(
                log="ExceptionInInitializerError",
                also=r"at com\.google\.mediapipe\.([\w.]+\(SourceFile:|\S+TaskRunner\.create\()",
                unless="UnsatisfiedLinkError",
                confidence="possible",
            ),
            Signs(log=r"NoSuchMethodError: no non-static method .*\.process\(", also="mediapipe"),
        ],
    ),
    KnownCause(
        "mediapipe-unity-assets",
        "bad-model",
        "The Unity plug-in cannot find a model in the built app: it is not in StreamingAssets, or "
        "the asset loader is the one for the editor.",
        "Copy the .bytes files that the scene needs into Assets/StreamingAssets, and set the Asset "
        "Loader Type to StreamingAssets.",
        "https://github.com/homuler/MediaPipeUnityPlugin/issues/660",
        [
            Signs(
                log=(
                    "LocalResourceManager is only supported on UnityEditor",
                    r"Failed to load \S+\.bytes: HTTP/1\.1 404",
                )
            ),
            Signs(
                log=(r"\.bytes is not found", "Failed to find the file path for `"),
                also=r"Mediapipe\.",
            ),
        ],
    ),
    KnownCause(
        "mediapipe-file-not-found",
        "bad-model",
        "A model or another file of the graph is not at the path that was given, or not among the "
        "assets.",
        "Put it in the assets under exactly that name, or pass the absolute path of a real file. "
        "A language model cannot be an asset.",
        "https://github.com/google-ai-edge/mediapipe/issues/6001",
        [
            Signs(
                log=(
                    "LLM model file is null",
                    "Unable to open file at",
                    "ExternalFile must specify at least one of",
                    "could not read asset:",
                    r"scoped_file_posix\.cc.*open\(\) failed",
                    "doesn't have a slash in it",
                    "Model not found at path:",
                    r"for node .* failed: .*\(asset_path\) ?!= ?\(nullptr\)",  # the Unity plug-in
                    "for node .* failed: .*(Failed to read (file )?/|Can't find file)",
                )
            ),
            Signs(log="for node .* failed: Failed to read file", confidence="possible"),
        ],
    ),
    KnownCause(
        "mediapipe-no-asset-manager",
        "bad-model",
        "MediaPipe cannot read assets, because it was not given the app's asset manager.",
        "Call AndroidAssetUtil.initializeNativeAssetManager(context) before the graph starts.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/util/android/asset_manager_util.cc",
        [
            Signs(
                log=(
                    "Asset manager was not initialized from JNI",
                    "asset manager not initialized",
                )
            )
        ],
    ),
    KnownCause(
        "mediapipe-bad-model-file",
        "bad-model",
        "The model file or .task bundle is cut short, or of a kind that this task or release does "
        "not read.",
        "Check its size and hash. A language model needs a .task bundle or a .litertlm file, not "
        "a bare .tflite, and a release as new as the model.",
        "https://github.com/DenisovAV/flutter_gemma/issues/28",
        [
            Signs(
                log=(
                    "Unable to (open|read (associated|the) file in) zip archive",
                    "Expected uncompressed zip archive",
                    "Error building tflite model",
                    "Failed to build TF_LITE_PREFILL_DECODE model",
                    r"tflite_llm_utils\.cc:\d+\) std::find_if\(signature_keys",
                    "no longer supported to load from directory",
                    r"file_size >= length \+ offset",
                    r"Provided file (length \+ )?offset \(\d+\) exceeds",
                    "No file with name: .* All files in the model asset bundle",
                )
            )
        ],
    ),
    KnownCause(
        "mediapipe-no-interpreter",
        "missing-kernel",
        "MediaPipe could not set the model up, usually because it has an operator that this build "
        "lacks.",
        "Read the lines with the tag tflite just before it. Convert with built-in operators only, "
        "or give the inference calculator an op resolver that has it.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/calculators/tensor/inference_interpreter_delegate_runner.cc",
        [
            Signs(
                log=(
                    r"RET_CHECK failure \(\S*inference_\S+ \(?interpreter_?(builder\(|\b(?!->))",
                    r"RET_CHECK failure \(\S*inference_.*->AllocateTensors\(\)",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "mediapipe-missing-calculator",
        "missing-kernel",
        "The graph names {calculator:a calculator}, which is not linked into this library.",
        "Add it to the build's deps, or use a release that has it. With the Unity plug-in on a "
        "phone, use the graph's GPU form in place of one that ends in Cpu.",
        "https://github.com/google-ai-edge/mediapipe/issues/5511",
        [
            Signs(
                log=(
                    'Unable to find Calculator "(?P<calculator>[^"]+)"',
                    r"No registered object with name: (?P<calculator>[\w:.]+)",
                )
            ),
            Signs(log="MediaPipe Aborted", also=r"CalculatorGraph\.\.ctor", confidence="possible"),
        ],
    ),
    KnownCause(
        "mediapipe-built-without",
        "missing-backend",
        "The graph or the app uses the GPU or OpenCV, and the library or the graph was built "
        "without it.",
        "Build without MEDIAPIPE_DISABLE_GPU and MEDIAPIPE_DISABLE_OPENCV. Send textures only to a "
        "graph that has a GPU calculator, and bitmaps to any other.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/java/com/google/mediapipe/framework/jni/packet_creator_jni.cc",
        [
            Signs(
                log=(
                    "GpuBuffer packet on a graph without GPU support",
                    "GPU (processing is disabled in build flags|support has been disabled in this)",
                    "RET_CHECK failure.*(GPU|OpenCV) processing (disabled|not enabled)",
                    "since MEDIAPIPE_DISABLE_OPENCV is defined",
                )
            )
        ],
    ),
    KnownCause(
        "mediapipe-old-release",
        "bad-library",
        "MediaPipe Tasks 0.20230731 crashes like this as it loads on some phones, and Gradle "
        "takes it for the latest because its number sorts highest.",
        "Pin a current 0.10.x version, and do not use `latest.release` or `+`.",
        "https://github.com/google-ai-edge/mediapipe/issues/4685",
        [
            Signs(
                signal="SEGV_MAPERR",
                address=r"^0x\w{13,}$",
                module="libmediapipe_tasks_",
                frame="call_constructors|call_array",
                confidence="possible",
            ),
            Signs(
                signal="SEGV_MAPERR",
                address=r"^0x\w{13,}$",
                frame=r"^com\.google\.mediapipe\.tasks\.[\w.]+\.$",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "mediapipe-no-such-abi",
        "bad-library",
        "{library:MediaPipe's library} is not in the APK for this ABI; its packages have long had "
        "none for an x86_64 emulator, and some have none for a 32-bit phone.",
        "Run on an arm64 phone or emulator, or use a release that has this ABI. On a phone, check "
        "abiFilters.",
        "https://github.com/google-ai-edge/mediapipe-samples/issues/470",
        [
            Signs(
                log=r'library "(?P<library>lib(mediapipe\w*'
                r'|llm_inference_engine|gecko_embedding_model)_jni\.so)" not found'
            )
        ],
    ),
    KnownCause(
        "mediapipe-protobuf-lite",
        "bad-library",
        "This task calls a form of Any.Builder.build() that protobuf-javalite lacks, though "
        "MediaPipe itself depends on that package.",
        "Exclude protobuf-javalite and depend on protobuf-java, or try another MediaPipe release.",
        "https://github.com/google-ai-edge/mediapipe/issues/6364",
        [Signs(log=r"NoSuchMethodError: No virtual method build\(\)Lcom/google/protobuf/Any;")],
    ),
)
