"""The known causes of failures in ExecuTorch: inputs, kernels and lifetimes."""

from __future__ import annotations

from ....api import KnownCause, Signs, closed_while_running
from .backends import XNNPACK_OUTPUT

CAUSES = (
    KnownCause(
        "executorch-input-type",
        "runtime-error",
        "An input has another scalar type than the model was exported with.",
        "Make the tensor with the type that the message expects. In Java, Long is long[] and Int "
        "is int[].",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/executor/method.cpp#L1210",
        [
            Signs(
                log=(
                    r"Input \d+ has unexpected scalar type",
                    r"Input \d+ was expected to have type",
                    "input tensor's scalartype does not meet",
                    r"Model expects (float|uint8_t) image data, but",
                    r"Input \d+ was expected to be a Tensor or primitive",
                    "Unsupported input EValue type code",
                    "Model expects BFloat16 data, we need",
                )
            )
        ],
    ),
    KnownCause(
        "executorch-output-type",
        "runtime-error",
        "An output was read as another type than the model returns.",
        "Read each output by its own type: toTensor() for a tensor, and the getDataAs method of "
        "its dtype.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/extension/android/executorch_android/src/main/java/org/pytorch/executorch/EValue.kt",
        [
            Signs(
                log=(
                    r"Expected EValue type \w+, actual type",
                    r"Tensor of type \w+ cannot return data as",
                    r"Tensor of type \w+ cannot copy data into",
                )
            )
        ],
    ),
    KnownCause(
        "executorch-input-shape",
        "runtime-error",
        "A tensor's shape, or the number of inputs, is not what the model was exported for.",
        "Pass the shapes that the model was exported with, or export it with dynamic shapes whose "
        "bounds cover yours.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/docs/source/using-executorch-faqs.md",
        [
            Signs(
                log=(
                    "Attempted to resize a (static|bounded) tensor",
                    "Attempted to change the tensor rank",
                    "ETensor rank is immutable",
                    "Error resizing tensor at input",
                    "Reshape Input Tensor Failed with code",
                    r"Error setting input \d+: 0x10\b",
                    r"Invalid number of inputs provided\. Expected",
                    r"Inconsistent data capacity:\d+ and shape number elements",
                    "Cannot resize input tensor: old ndim",
                    r"Input index \(\d+\) must be less than the number of inputs",
                    r"input size: \d+ does not match method input size",
                    "The length of given input array .* must be same as the number of inputs",
                    "tensor sizes requires a larger (texture|buffer) than",
                    r"Input \d+ size mismatch\. file bytes",
                    r"Input \d+ has not been set\.",
                    r"(ExecuTorch: |module\.cpp:\d+\] )input \d+ is none",
                ),
                unless=XNNPACK_OUTPUT,
            ),
            Signs(log="Propagating input shapes failed with code", confidence="possible"),
        ],
    ),
    KnownCause(
        "executorch-kernel-type",
        "missing-kernel",
        "A kernel does not take the scalar type that the model gives it.",
        "Export in float32, or with the types that the line names, or use a runtime whose kernels "
        "are built with that type.",
        "https://github.com/pytorch/executorch/issues/6284",
        [
            Signs(
                log=(
                    r"Unhandled dtype \w+ for",
                    r"Expected to find \w+ type, but tensor has type",
                    r"dtype '\d+' not selected for operator",
                )
            )
        ],
    ),
    KnownCause(
        "executorch-dim-order",
        "runtime-error",
        "A kernel got tensors in a memory layout that it does not take, such as channels-last "
        "beside contiguous.",
        "Call contiguous() on the example inputs and after permutes, and export again.",
        "https://github.com/pytorch/executorch/issues/11086",
        [
            Signs(
                log=(
                    "input tensors have different dim orders",
                    "Expecting default dim_order but got a non default",
                    r"Check failed \(tensors?_(have_same|is_default\w*)_dim_order",
                )
            )
        ],
    ),
    KnownCause(
        "executorch-index-out-of-range",
        "runtime-error",
        "An index in the input, such as a token id or a position, is outside the model's "
        "embedding table.",
        "Use the tokenizer that belongs to this model, and keep the input within its longest "
        "length.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/kernels/portable/cpu/op_embedding.cpp#L45",
        [
            Signs(
                log=(
                    r"indices_ptr\[\d+\] -?\d+ (>= weight\.size|< 0)",
                    "Token id exceeds embedding lookup table range",
                )
            )
        ],
    ),
    KnownCause(
        "executorch-kernel-refused",
        "runtime-error",
        "The kernel of {operator:an operator} refused its arguments; the failed check before it "
        "says why.",
        "Check the inputs' shapes, and that indexes such as token ids and positions are in range. "
        "If they are, update the runtime or export without that operator.",
        "https://github.com/pytorch/executorch/issues/9433",
        [Signs(log=r"KernelCall failed at instruction \S+ in operator (?P<operator>\w+::[\w.]+)")],
        broad=True,
    ),
    KnownCause(
        "executorch-inputs-refused",
        "runtime-error",
        "The method refused its arguments, as it does when the inputs' number, shapes or types are "
        "not those of the export.",
        "Pass every input that the model was exported with, in its shape and type. The ExecuTorch "
        "line before this one in logcat names the check.",
        "https://github.com/pytorch/executorch/issues/2163",
        [
            Signs(
                log=(
                    r"Execution of method forward failed with status 0x1[02]\b",
                    r"\[Execu[Tt]orch Error 0x1[02]\].{0,40}Execution failed for method",
                    r"Forward pass failed: Error 1[68]\b",
                    r"(pass failed \(in: .*\)|did not succeed)\. Ensure the model input",
                ),
                unless="CALL_DELEGATE|Check failed",
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "executorch-silent-check",
        "abort",
        "An ExecuTorch check failed in the function under runtime_abort, and its message is not "
        "in this report.",
        "Read the ExecuTorch lines just before the crash in logcat. A release build may need "
        "EXECUTORCH_ENABLE_LOGGING to print them.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/platform/assert.h#L24",
        [
            Signs(
                frame="(^|::)(et_pal_abort|runtime_abort)$",
                message="^$",
                unless="register_kernel",
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "executorch-module-closed",
        "runtime-error",
        "The module was used after it was destroyed, or closed while it ran.",
        "Stop and await inference before closing, and do not call the module from its own "
        "callback.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/extension/android/executorch_android/src/main/java/org/pytorch/executorch/Module.kt",
        [
            Signs(
                log=(
                    "Module has been destroyed",
                    "Cannot (destroy|close) module (while method|from within)",
                    "Cannot call LlmModule methods from within a callback",
                )
            )
        ],
    ),
    KnownCause(
        "executorch-image-not-read",
        "runtime-error",
        "react-native-executorch could not read or decode the image that it was given.",
        "Pass a JPEG or PNG as a file:// URI, an http(s) URL or a base64 data URI.",
        "https://github.com/software-mansion/react-native-executorch/blob/81c22d5ee/packages/react-native-executorch/common/rnexecutorch/data_processing/ImageProcessing.cpp",
        [Signs(log="Read image error: (invalid argument|invalid base64 URI|unknown protocol)")],
    ),
    KnownCause(
        "executorch-type-not-in-java",
        "runtime-error",
        "A tensor has a scalar type, such as bool or bfloat16, that this release of the Java API "
        "does not have.",
        "Cast the model's inputs and outputs to float32, int32 or int64 before the export, or "
        "update ExecuTorch.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/extension/android/jni/jni_layer.cpp",
        [
            Signs(
                log=(
                    r"scalar ?type \S+ is not supported on java side",
                    "No DType found for jniCode",
                    r"in Java\. Please consider re-export the model",
                    r"DType\.\w+ is not supported in Java",
                )
            ),
            Signs(log="Exception: Unknown Tensor dtype", also="(?i)executorch"),
        ],
    ),
    KnownCause(
        "executorch-data-size",
        "runtime-error",
        "A tensor was made from more or fewer elements than its shape has.",
        "Pass as many elements as the product of the shape, in the type of the tensor. For an "
        "image, check the channels and the size after resizing.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/extension/tensor/tensor_ptr.cpp",
        [
            Signs(
                log=(
                    r"Data size (\(\d+\) )?does not match tensor size",
                    r"Tensor dimensions\(elements number: ?\d+.*inconsistent with buffer capacity",
                    r"ByteBuffer remaining \(\d+\) must be at least width",
                )
            )
        ],
    ),
    KnownCause(
        "executorch-constant-input",
        "runtime-error",
        "A number or a flag among the inputs differs from its value at the export, which made it "
        "a constant.",
        "Pass the value of the export, or export the model with that input as a tensor.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/executor/method.cpp",
        [Signs(log="input of method should have the same value as the input_evalue")],
    ),
    KnownCause(
        "executorch-method-in-use",
        "runtime-error",
        "The method was called in the middle of a run: another thread is using it, or its last "
        "run failed part way.",
        "Use a module from one thread at a time. After a failed run, fix that first error and "
        "load the method again.",
        "https://github.com/pytorch/executorch/blob/cff6f4dd32/runtime/executor/method.cpp",
        [
            Signs(
                log=(
                    "Inputs can not be set mid execution",
                    "Method execution is in progress",
                    "XNNExecutor::prepare_args called concurrently",
                )
            )
        ],
        broad=True,
    ),
    closed_while_running("executorch-closed-while-running", r"executorch\w*::"),
)
