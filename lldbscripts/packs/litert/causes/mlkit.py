"""The known causes of failures in ML Kit, which runs its models on LiteRT."""

from __future__ import annotations

from ....api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "mlkit-module-missing",
        "bad-library",
        "This ML Kit API gets its model from Google Play services, which has not downloaded it yet "
        "or cannot start it, or is missing or too old.",
        "Update Play services or clear its cache, and retry when online, or install the module "
        "first with ModuleInstallClient. Where the API has a bundled com.google.mlkit package, use "
        "that.",
        "https://github.com/googlesamples/mlkit/issues/281",
        [
            Signs(
                log=(
                    r"Waiting for the (\w+ ){1,4}(module|model) to be downloaded",
                    "Failed to load deprecated vision dynamite module",
                    "Feature not available in (the )?current version of (the )?Google",
                    "module is not supported on current Google Play Services",
                )
            ),
            Signs(
                log=(
                    r"ModuleInstall\.API is not available on this device",
                    r"Error loading optional module com\.google\.android\.gms\.vision",
                    r"MlKitException: Failed to scan code\.",
                    r"Failed to init (thin \w+ (scanner|labeler|detector)|text recognizer)",
                    "Error initializing the legacy barcode scanner",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "mlkit-model-not-downloaded",
        "bad-model",
        "ML Kit has not downloaded this model, or the download failed or is damaged.",
        "Wait for downloadModelIfNeeded to succeed first. If it fails, check the network and the "
        "INTERNET permission, then delete the model and retry.",
        "https://github.com/googlesamples/mlkit/issues/157",
        [
            Signs(
                log=(
                    "Translation model files not found",
                    "Exception: No existing model file",
                    "MlKitException: Hash does not match with expected",
                )
            )
        ],
    ),
    KnownCause(
        "mlkit-not-initialized",
        "runtime-error",
        "ML Kit was used in a process where its MlKitInitProvider has not run, as in a service "
        "with a process of its own or when the manifest lacks the provider.",
        "Call MlKit.initialize(context) once in that process, before the first getClient.",
        "https://github.com/googlesamples/mlkit/issues/264",
        [
            Signs(log="MlKitContext has not been initialized"),
            Signs(log=r"Preconditions\.checkState\(.*\n.*MlKitContext\.getInstance\("),
        ],
    ),
    KnownCause(
        "mlkit-components-removed",
        "bad-library",
        "ML Kit could not make the components that it finds by reflection, usually because R8 "
        "removed their constructors in a release build.",
        "Add `-keep class com.google.mlkit.** { *; }`, and keep the constructors of each "
        "ComponentRegistrar. If a debug build fails too, check that the merged manifest has all "
        "of ML Kit's entries.",
        "https://github.com/techempower-org/candela/pull/1728",
        [
            Signs(
                log=r"NoSuchMethodException: com\.google\.mlkit\.\S+Registrar\.<init>",
                signal="^$",
            ),
            Signs(
                log=r"mlkit\S+\.zz.* on a null object",
                also=r"com\.google\.mlkit\.\S+\.getClient ?\(",
            ),
            Signs(
                log="NullPointerException",
                also=r"com\.google\.mlkit\.\S+\.(getClient|LazyInstanceMap\.get) ?\(",
                confidence="possible",
            ),
            Signs(
                log=(
                    r"method '\S+ com\.google\.mlkit\.\S+\.internal\.zz\w+\.zz.* on a null object",
                    # mobile_scanner's error screen, with R8's names
                    r"An unexpected error occurr?ed\. "
                    r"Attempt to invoke virtual method '\S{3,7} \w{1,3}\.",
                ),
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "mlkit-image-format",
        "runtime-error",
        "ML Kit refused the image: its bytes are not NV21 or YV12 of the stated size, a camera "
        "Image is not YUV_420_888 or JPEG, or a side is under 32 pixels.",
        "Ask the camera for YUV and not RGBA. As bytes, pass NV21; joined YUV_420_888 planes or a "
        "JPEG's bytes do not work. Pad a small crop.",
        "https://github.com/flutter-ml/google_ml_kit_flutter/pull/730",
        [
            Signs(
                log=(
                    "Image dimension, ByteBuffer size and format don't match",
                    r"InputImageConverterError, ImageFormat (\d+ )?is not supported",
                    "InputImage width and height should be at least 32",
                    "Only JPEG and YUV_420_888 are supported now",
                )
            ),
            Signs(
                log=(
                    r"InputImageConverterError, java\.lang\.IllegalArgumentException",
                    r"Preconditions\.checkArgument\(.*\n.*mlkit\.vision\.common\.InputImage\.",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "mlkit-detector-closed",
        "runtime-error",
        "The detector was closed while an image still waited for it, or was used after close().",
        "Stop sending frames before close(), and make a new client to start again.",
        "https://github.com/googlesamples/mlkit/issues/259",
        [Signs(log="This detector is already closed")],
    ),
    KnownCause(
        "mlkit-internal-error",
        "runtime-error",
        "ML Kit's task threw an exception, often because the camera's image was closed before the "
        "task had ended.",
        'Read the reason after "Caused by". Close the ImageProxy only in the OnCompleteListener of '
        "the task.",
        "https://github.com/googlesamples/mlkit/issues/144",
        [
            Signs(
                log="(?i:internal error has occurred when executing ML Kit tasks)",
                unless="Caused by|detailMessage",
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "mlkit-genai-unavailable",
        "missing-backend",
        "AICore does not offer this Gemini Nano feature here: the device is not supported or is "
        "unlocked, or AICore is missing, old or not yet set up.",
        "Check the list of supported devices, update AICore and restart the phone. Catch the "
        "exception from the status check too, and fall back.",
        "https://github.com/googlesamples/mlkit/issues/949",
        [
            Signs(
                log=(
                    "606-FEATURE_NOT_FOUND",
                    "Required LLM feature not found",
                    "AICore is either not installed or",
                )
            )
        ],
    ),
    KnownCause(
        "mlkit-genai-refused",
        "runtime-error",
        "AICore refused the request, because the app is in the background or has used its quota.",
        "Generate only while an activity is in front, space the requests out, and wait for "
        "getRetryDelay() before you retry.",
        "https://github.com/googlesamples/mlkit/issues/1070",
        [
            Signs(log=("Either your app is out of usage quota", "BACKGROUND_USE_BLOCKED")),
            Signs(log=r"\(statusCode = (9|30)\)", also="AiCoreInferenceHelper"),
        ],
    ),
)
