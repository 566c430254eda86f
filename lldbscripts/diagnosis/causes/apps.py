"""The known causes of failures in the app around a runtime: its files, packages and buffers."""

from __future__ import annotations

from .entry import KnownCause, Signs

_NO_MODEL = r"FileNotFoundException: \S+\.(?i:jpe?g|png|webp|gif|svg|[ot]tf|mp[34]|xml|pdf)\b"

CAUSES = (
    KnownCause(
        "model-too-large-to-map",
        "out-of-memory",
        "The model could not be mapped: the process has no free address range that large, as is "
        "usual in a 32-bit one.",
        "Run as arm64-v8a on a 64-bit system, or use a smaller model.",
        "https://github.com/google-ai-edge/mediapipe/issues/5930",
        [
            Signs(
                log=(
                    "Unable to map file to memory buffer, errno=12",
                    r"mmap\(\d+,\d{8,}\) failed: Out of memory",
                    "Mmap of .* failed with error '12'",
                    "IOException: Map failed",
                )
            )
        ],
    ),
    KnownCause(
        "asset-compressed",
        "bad-model",
        "An asset is compressed in the APK, and so cannot be opened for mapping, as models are.",
        'Give its extension to `noCompress`, as in `androidResources { noCompress "EXTENSION" }`.',
        "https://github.com/tensorflow/tensorflow/issues/22333",
        [Signs(log="can not be opened as a file descriptor; it is probably compressed")],
    ),
    KnownCause(
        "model-file-forbidden",
        "bad-model",
        "The app may not read {file:the model}, as with shared storage from Android 10 on.",
        "Copy the model into the app's own files folder, through the document picker if the user "
        "chooses it.",
        "https://github.com/pytorch/executorch/issues/3799",
        [
            Signs(
                log=r"(?P<file>/(sdcard|storage|data/local)/\S+\.\w+)\b.{0,40}(EACCES"
                "|Permission denied)",
                unless=f"can't execute|{_NO_MODEL}",
                confidence="possible",
            ),
            Signs(
                message=r"FileNotFoundException: (?P<file>/[^\s:]+).{0,40}(EACCES|denied)",
                unless=_NO_MODEL,
            ),
            Signs(
                log=r"(?P<file>/(sdcard|storage)/[^\s:]+) ?: open failed ?: EACCES",
                unless=_NO_MODEL,
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "model-file-missing",
        "bad-model",
        "{file:A file} is not among the app's assets, or not at that path.",
        "Check the name and the folder, and that the build packages it. In Flutter, list it in "
        "pubspec.yaml and give its whole path.",
        "https://github.com/margelo/react-native-fast-tflite/issues/25",
        [
            Signs(
                message=r"FileNotFoundException: (?P<file>[^\s:]+\.\w+)($|.{0,30}(ENOENT"
                "|No such file))",
                unless=_NO_MODEL,
            ),
            Signs(
                log=r"FileNotFoundException: (?P<file>[^\s:]+\.\w+)($| .{0,30}ENOENT)",
                unless=rf"{_NO_MODEL}|\.json\b|: /(proc|sys)/",
                confidence="possible",
            ),
            Signs(log=r'Unable to load asset: "?(?P<file>[^\s"]+\.(?!png|jpe?g|svg|ttf)\w+)'),
            Signs(
                frame=r"^AAsset_(get|read|seek|close|openFile)\w*$",
                null=True,
                confidence="possible",
            ),
            Signs(log="'asset' Must be non NULL"),
            Signs(  # nlohmann::json, on a stream that did not open
                message="parse error at line 1, column 1: .*(unexpected end of|an empty) input",
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "asset-opened-as-file",
        "bad-model",
        "{file} is inside the APK, as Unity's StreamingAssets are, and cannot be opened by a path.",
        "Read it with AssetManager or UnityWebRequest, or copy it to the app's files folder first.",
        "https://github.com/dahburj/Barracuda-PoseNet/issues/8",
        [
            Signs(
                log=(
                    r"NotFoundException: .*jar:file:\S+!/assets/(?P<file>[\w./-]*\w)",
                    r"/android_asset/(?P<file>[\w./-]*\w).{0,30}(ENOENT|No such file)",
                )
            )
        ],
    ),
    KnownCause(
        "uri-opened-as-file",
        "bad-model",
        "A content:// URI, such as the document picker returns, was opened as a path.",
        "Copy it to the app's files folder through ContentResolver, or pass its descriptor.",
        "https://github.com/mybigday/llama.rn/issues/191",
        [Signs(log=r"\bcontent:/\S+.{0,30}(ENOENT|No such file or directory)")],
    ),
    KnownCause(
        "download-not-permitted",
        "bad-model",
        "Android refused a download over plain HTTP.",
        "Serve the file over HTTPS, or allow that host in the app's network security config.",
        "https://github.com/DenisovAV/flutter_gemma/issues/73",
        [Signs(log=r"(?i:cleartext) (communication|HTTP traffic) to \S+ not permitted")],
        broad=True,
    ),
    KnownCause(
        "asset-given-as-url",
        "bad-model",
        "The loader wants a URL, and was given a bare path or, in a release build, a bundled "
        "asset's resource name.",
        "Update the plug-in, or copy the asset to a file and pass its file:// URL.",
        "https://github.com/margelo/react-native-fast-tflite/issues/25",
        [
            Signs(
                log=(
                    r"MalformedURLException: no protocol: \w*assets_\w+",
                    "Expected URL scheme 'http' or 'https' but no (colon|scheme) was found",
                ),
                confidence="possible",
            ),
            Signs(log=r"No content provider: (?!content:)\S+", confidence="possible"),
        ],
    ),
    KnownCause(
        "java-buffer-size",
        "runtime-error",
        "More was put into a ByteBuffer, or read from it, than it holds, as when floats go into a "
        "buffer sized for a quantized model.",
        "Size it from the model's tensor, at 4 bytes for each float, and rewind it before each "
        "use.",
        "https://github.com/googlecodelabs/tensorflow-for-poets-2/issues/124",
        [Signs(log=r"java\.nio\.Buffer(Over|Under)flowException", confidence="possible")],
        broad=True,
    ),
    KnownCause(
        "java-output-cast",
        "runtime-error",
        "An array was cast to another rank or element type than it has, as when a model's output "
        "differs from what the code expects.",
        "Read the output's shape and type from the model, and cast to the first type in the "
        "message.",
        "https://github.com/langchain4j/langchain4j/issues/3112",
        [
            Signs(
                log=(
                    r"\b(float|long|int|double|byte)(\[\])+ cannot be cast to [\w.]+\[\]",
                    r"class \[+[FJIDB] cannot be cast to class \[",
                )
            ),
        ],
    ),
    KnownCause(
        "model-object-null",
        "bad-model",
        "The model was used before it had loaded: the load failed, has not finished or was never "
        "called.",
        "Await the load, and do not swallow its exception. The first error in the log is the "
        "cause.",
        "https://github.com/shaqian/flutter_tflite/issues/21",
        [
            Signs(
                log=r"Attempt to invoke \w+ method '\S+ (?!android"
                r"|java)[\w.]+\.(Interpreter(Api)?\.|OrtSession\.|LlmInference\."
                r"|Module\.forward|NeuralNetwork\.)\w*\(.*on a null object",
                unless="FileNotFoundException|Unable to load asset|LinkError|Internal error: ",
            ),
            Signs(
                log=(
                    r"The model is currently not loaded\. Please load the model",
                    r"Model is not loaded\. Ensure the model has been loaded",
                )
            ),
            Signs(
                log=(
                    r"\w(Detector|Classifier|Landmarker|Segmenter)\.(detect|classify"
                    r"|recognize|segment)\w*\(.*on a null object",
                    r"lateinit property \w*(?i:interpreter|ortSession|classifier|inference)\w* has"
                    " not been",
                    r"LateInitializationError: Field '\w*(?i:interpreter)\w*(@\d+)?' has not",
                ),
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "model-busy",
        "runtime-error",
        "The plug-in was called while its last run had not ended, or after a run that threw.",
        "Await each run, and drop frames that arrive meanwhile. If an earlier run failed, fix "
        "that error first.",
        "https://github.com/shaqian/flutter_tflite/blob/ce8075a/android/src/main/java/sq/flutter/tflite/TflitePlugin.java",
        [
            Signs(
                log=(
                    r"[:,] Interpreter busy\b",
                    r"The model is currently generating\. Please wait",
                    "Context is already transcribing",
                )
            )
        ],
        broad=True,
    ),
    KnownCause(
        "java-class-missing",
        "bad-library",
        "The class {type:that is named} is not in the app: a dependency is missing, or R8 removed "
        "it.",
        "Add the package that has it; a local .aar does not bring its dependencies. If only a "
        "release build fails, add a keep rule.",
        "https://github.com/tensorflow/tensorflow/issues/61091",
        [
            Signs(
                message="NoClassDefFoundError: Failed resolution of: L(?P<type>(?!java"
                r"|android/)[\w/$]+);"
            ),
            Signs(
                log="NoClassDefFoundError: Failed resolution of: L(?P<type>(?!java"
                r"|android/)[\w/$]+);",
                unless="Rejecting re-init",
                confidence="possible",
            ),
            Signs(
                log=r'Didn.t find class "(?P<type>(?!java|android\.)[\w.$]+)"',
                unless="Rejecting re-init",
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "native-loader-not-set-up",
        "bad-library",
        "A library that uses fbjni was loaded before its NativeLoader was set up.",
        "Call NativeLoader.init(new SystemDelegate()) first, and add the soloader and fbjni "
        "packages.",
        "https://github.com/facebookincubator/fbjni/pull/59",
        [Signs(log="NativeLoader has not been initialized")],
    ),
    KnownCause(
        "native-module-not-linked",
        "bad-library",
        "A plug-in's native module is not in this build of the app.",
        "Build and install the app again after adding the plug-in. Expo Go cannot load one: use a "
        "development build.",
        "https://github.com/microsoft/onnxruntime/issues/26796",
        [
            Signs(
                log=(
                    r"TurboModuleRegistry\.getEnforcing\(.*could not be found",
                    "property '(install|initContext|loadModel|modelInfo)' of (null|undefined)",
                    "property 'getConstants' of null",
                    r"new NativeEventEmitter\(\)`? requires a non-null argument",
                    r"MissingPluginException\(No implementation found",
                    "JSI bindings not installed",
                    "doesn't seem to be linked",
                    "Cannot find native module '",
                    "The native module could not be found",
                ),
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "microphone-not-opened",
        "runtime-error",
        "The microphone did not open: the app lacks RECORD_AUDIO, another recorder holds it, or it "
        "does not have that format.",
        "Get the permission before you make the AudioRecord, release the last one, and check "
        "getState().",
        "https://github.com/goodatlas/react-native-audio-record/issues/14",
        [
            Signs(
                log=(
                    "called on an uninitialized AudioRecord",
                    r"Failed to initialize recorder\. Microphone might be",
                    r"Error code -\d+ when initializing native AudioRecord",
                ),
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "audio-used-after-release",
        "use-after-free",
        "An AudioRecord or AudioTrack was read, written or released from two places at once.",
        "Stop it and wait for its thread before you release it or start another.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/1427",
        [Signs(log="releaseBuffer: mUnreleased out of range")],
    ),
    KnownCause(
        "camera-frame-format",
        "runtime-error",
        "A buffer has fewer bytes left than its bitmap needs: it was not rewound, or it holds "
        "another format, such as a camera's YUV.",
        "Rewind the buffer, and compare its size with the bitmap's. For a camera, set the output "
        "format to RGBA_8888 or `rgb`.",
        "https://github.com/cdiddy77/react-native-mediapipe/issues/193",
        [Signs(log="Buffer not large enough for pixels")],
    ),
    KnownCause(
        "image-empty",
        "runtime-error",
        "An image is empty or null, as when its file could not be read or decoded, or a crop or a "
        "target size came to nothing.",
        "Check the result of imread or BitmapFactory, the path and the permission, and skip empty "
        "frames and boxes. A content:// URI or an asset is not a path.",
        "https://github.com/WebsiteBeaver/react-native-document-scanner-plugin/issues/78",
        [
            Signs(log=r"Assertion failed\)? \(?!(_src|ssize)\.empty\(\)"),
            Signs(
                log=(
                    r"Assertion failed\)? \(?inv_scale_x > 0",
                    r"(\(-215\) |Assertion failed \()scn == 3 \|\| scn == 4",
                    r"android\.graphics\.Bitmap\.\w+\(.*on a null object",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "crop-outside-image",
        "runtime-error",
        "A rectangle to crop is empty or reaches outside its image, as a detector's box can at "
        "the edge.",
        "Clamp the box to the image after scaling and rotating it, and skip it if nothing is left.",
        "https://github.com/darwinfrancis/viola-face-detection/pull/10",
        [
            Signs(
                log=(
                    r"0 <= roi\.x && 0 <= roi\.width",
                    r"(x \+ width|y \+ height) must be <= bitmap\.",
                    "ROI width and height must be > 0",
                )
            ),
            Signs(log="IllegalArgumentException: [xy] must be >= 0", also=r"Bitmap\.checkXYSign"),
        ],
    ),
    KnownCause(
        "hardware-bitmap",
        "runtime-error",
        "The bitmap's pixels are on the GPU (Config.HARDWARE), where the CPU cannot read them.",
        "Copy it with bitmap.copy(ARGB_8888, false), or decode it with ALLOCATOR_SOFTWARE.",
        "https://github.com/googlesamples/mlkit/issues/226",
        [Signs(log=("not supported on Config#HARDWARE", "doesn't support hardware bitmaps"))],
    ),
    KnownCause(
        "camera-frames-not-closed",
        "runtime-error",
        "The app holds all of the camera's frames, because it does not close them or is slow to.",
        "Close each frame when inference ends, also on an error, and drop frames meanwhile.",
        "https://github.com/android/camera-samples/pull/160",
        [Signs(log=r"maxImages \(\d+\) has already been acquired", confidence="possible")],
        broad=True,
    ),
    KnownCause(
        "image-used-after-close",
        "use-after-free",
        "A camera frame was closed, or a bitmap recycled, before the code that reads it had ended.",
        "Close or recycle it when the task that reads it completes, and not when the call that "
        "starts the task returns. Or give the task a copy.",
        "https://github.com/googlesamples/mlkit/issues/144",
        [
            Signs(
                log=(
                    "Exception.{1,3}Image is already closed",
                    r"Image\.throwISEIfImageIsInvalid\(",
                    r"Can't call getPixels?\(\) on a recycled bitmap",
                )
            )
        ],
    ),
    KnownCause(
        "worklet-array-buffer",
        "runtime-error",
        "An ArrayBuffer, such as a resized frame, went from one JavaScript runtime to another, "
        "and worklets cannot share one.",
        "Resize the frame and run the model in the same worklet, and pass on only plain values.",
        "https://github.com/margelo/react-native-vision-camera/issues/1791",
        [
            Signs(log="Array buffers are not supported as shared values"),
            Signs(log="HostFunction: no ArrayBuffer attached", confidence="possible"),
        ],
    ),
)
