"""The known causes of failures in SNPE, which ships in the same SDK as QNN."""

from __future__ import annotations

from ....api import KnownCause, Signs


def _code(numbers: str) -> str:
    """Return a pattern for SNPE's error line. DlSystem/DlError.h names the numbers."""
    return f"error_code=({numbers}); error_message=.*error_component="


CAUSES = (
    KnownCause(
        "snpe-runtime-unavailable",
        "qnn-setup",
        "SNPE's DSP or GPU runtime is not available to this process: its libraries were not "
        "found, or this SoC or firmware does not offer it.",
        "Ship the Stub and Skel for this SoC as real files, put their folder in "
        "ADSP_LIBRARY_PATH, and ask for the unsigned process domain. In an app declare "
        "libcdsprpc.so and libOpenCL.so with <uses-native-library>.",
        "https://github.com/mlcommons/mobile_app_open/issues/1154",
        [
            Signs(log=(_code("500|904"), r"runtime SNPE_\w+ is not available on this platform")),
            Signs(
                log=(
                    "SNPE is NOT supported for runtime",
                    r"Selected runtime not present\. Falling back",
                ),
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "snpe-bad-container",
        "bad-model",
        "SNPE could not read the DLC: it is missing, damaged, or from a converter of another SDK "
        "version.",
        "Check its path, size and hash on the phone, and convert it with the SDK that the app "
        "ships.",
        "https://developer.qualcomm.com/docs/snpe/snapdragon_npe_runtime.html",
        [
            Signs(log=_code("30[01678]|31[012]")),
            Signs(log="Error while opening the container file", confidence="possible"),
        ],
    ),
    KnownCause(
        "snpe-layer-refused",
        "runtime-error",
        "The SNPE runtime that was chosen does not support one of the model's layers, or its "
        "parameters or type.",
        "Add the CPU to the runtime order as a fallback, quantize the model for the DSP, or "
        "replace the layer that is named.",
        "https://developer.qualcomm.com/docs/snpe/limitations.html",
        [
            Signs(log=(_code("[689]0[0-3]|100[0-4]|1009"), "No backend could validate Op=")),
            Signs(log=_code("402"), confidence="possible"),
        ],
    ),
    KnownCause(
        "snpe-bad-input",
        "runtime-error",
        "A tensor's name, size or shape is not what the DLC declares.",
        "Compare the buffers with the output of snpe-dlc-info. Its layout may differ from the "
        "original model's.",
        "https://developer.qualcomm.com/docs/snpe/snapdragon_npe_runtime.html",
        [Signs(log=_code("10[56]|20[34]|21[01]"), confidence="possible")],
    ),
    KnownCause(
        "snpe-network-null",
        "null-dereference",
        "SNPE's network was used though it had not been built: build() threw, or has not run yet.",
        "Log the exception of NeuralNetworkBuilder.build(), and wait for it before the first "
        "frame.",
        "https://github.com/fdchiu/SNPECam/issues/1",
        [Signs(log=r"com\.qualcomm\.qti\.snpe\.NeuralNetwork\.\S+ on a null object")],
        broad=True,
    ),
)
