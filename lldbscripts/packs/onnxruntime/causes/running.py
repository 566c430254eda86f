"""The known causes of failures in ONNX Runtime: running a session."""

from __future__ import annotations

from ....api import KnownCause, Signs

_VITS_SCATTER = r"while running ScatterND node\. Name:'/dp/flows"

CAUSES = (
    KnownCause(
        "onnxruntime-bad-input",
        "runtime-error",
        "An input is missing, or its shape or type is not what the model declares{detail:}.",
        "Compare the tensors with the session's input info.",
        "https://github.com/microsoft/onnxruntime/issues/22498",
        [
            Signs(
                log=(
                    r"Got invalid dimensions for input(?P<detail>: \S+)?",
                    r"Invalid rank for input(?P<detail>: .{1,80}Expected: \d+)?",
                    r"Missing Input(?P<detail>: \S+)",
                    r"Unexpected input data type\. Actual",
                    r"Unexpected number of inputs, expected \[",
                    r"input '\S+' is missing in 'feeds'",
                    r"Tensor element data type discovered: \w+ metadata expected",
                    r"Fail to inference: Can't find input(?P<detail>: \S+)",
                    "NULL input supplied for input",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-bad-output",
        "runtime-error",
        "An output was read, or allocated beforehand, with another type or shape than the model "
        "gives it.",
        "Compare it with the session's output info. A scikit-learn classifier gives a sequence of "
        "maps, unless it is exported with zipmap=False.",
        "https://github.com/microsoft/onnxruntime/blob/c9bdbd70c5/onnxruntime/core/session/inference_session.cc",
        [
            Signs(
                log=(
                    "(Got invalid dimensions|Invalid rank) for output",
                    r"Unexpected output data type\. Actual",
                    "OrtValue shape verification failed",
                    r"Cannot extract (a )?Tensor<\w+> from",
                    r"Requested type: \S+ does not match the actual type",
                    "(Onnx(Sequence|Map)|(Sequence|Map)Info) cannot be cast to",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-empty-output",
        "runtime-error",
        "An output is empty, as when a detector finds nothing, and getValue in this release "
        "refuses that.",
        "Check the output's shape before getValue, or update ONNX Runtime.",
        "https://github.com/microsoft/onnxruntime/pull/15116",
        [Signs(log=r"not representable in Java, it's too big - shape = \[(\d+, )*0\b")],
    ),
    KnownCause(
        "onnxruntime-bad-name",
        "runtime-error",
        "Run was given the name of an input or output that the model lacks.",
        "Use the model's own names. If the name is empty or garbage, the string from "
        "GetInputNameAllocated was already freed: copy it into a std::string.",
        "https://github.com/microsoft/onnxruntime/issues/14157",
        [
            Signs(
                log=(
                    "Invalid (Feed Input|Output) Name:",
                    "Invalid (in|out)put name:",
                    r"Unknown (in|out)put name \S+, expected one of",
                    "(In|Out)put name: '.*' is not in the metadata",
                    "(in|out)put name cannot be empty",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-out-of-memory",
        "out-of-memory",
        "ONNX Runtime could not allocate memory for the model or a tensor.",
        "Use a smaller input or model, close old sessions and results, and check that no shape is "
        "garbage.",
        "https://github.com/microsoft/onnxruntime/blob/0077338cbd53/onnxruntime/core/framework/bfc_arena.cc",
        [
            Signs(
                log=(
                    "Failed to allocate memory for requested buffer of size",
                    r"Available memory of \d+ is smaller than requested bytes",
                    "(Status Message|Exception during (initialization|loading)): (std::)?bad.alloc",
                    "Cannot allocate a direct buffer of the requested size",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-index-out-of-range",
        "runtime-error",
        "An index in the input, such as a token or speaker id, is beyond the model's table.",
        "Use the tokenizer or tokens file that belongs to this model, and keep the input within "
        "its longest length.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/1519",
        [Signs(log="indices element out of data bounds, idx=")],
    ),
    KnownCause(
        "onnxruntime-shape-inside",
        "runtime-error",
        "The input's size does not fit a shape inside the model: it is too long, too short, or "
        "not the size that the export fixed.",
        "Feed the size that the model was exported with, or export it with dynamic axes. Split "
        "long audio or text, and pad very short clips.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/1519",
        [
            Signs(
                log=(
                    "Attempting to broadcast an axis by a dimension other than 1",
                    "The input tensor cannot be reshaped to the requested shape",
                    "MatMul dimension mismatch",
                    "Tensor shape cannot contain any negative value",
                    "Status Message: Invalid input shape",
                    "Shape mismatch attempting to re-use buffer",
                    "Input channels C is not equal to kernel channels",
                    "GEMM: Dimension mismatch",
                    "(left|right) operand cannot broadcast on dim",
                    "Can broadcast 0 by 0 or 1",
                    "Non concat axis dimensions must match",
                    "X num_dims does not match W num_dims",
                    "Input (X must have 3 dimensions|initial_[hc] must have shape)",
                    "Cannot split using values in 'split'|Input cannot be split evenly",
                    "Cannot use '(reflect|edge)' mode to pad dimension with a value of 0",
                    "should not be greater than specified axis dim value",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-core-ml-failed",
        "runtime-error",
        "Core ML could not run the part of the model that its execution provider took.",
        "Run with the CPU provider alone. If that works, export with fixed shapes or leave Core "
        "ML off for this model.",
        "https://github.com/microsoft/onnxruntime/issues/26355",
        [Signs(log=r"while running \w*CoreML_\w+ node")],
    ),
    KnownCause(
        "onnxruntime-nnapi-run-failed",
        "driver-failure",
        "NNAPI could not run the part of the model that its execution provider took, as with a "
        "dynamic or empty shape.",
        "Run with the CPU provider alone. If that works, export with fixed shapes or leave NNAPI "
        "off for this model.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/958",
        [Signs(log=r"while running Nnapi_\w+ node", unless="DEAD_OBJECT")],
    ),
    KnownCause(
        "onnxruntime-cubic-resize",
        "runtime-error",
        "A cubic Resize got a layout that this release cannot resize, as when the optimizer turns "
        "a float16 model to NHWC on arm64.",
        "Update ONNX Runtime, use the float32 model, or lower the optimization level to basic.",
        "https://github.com/microsoft/onnxruntime/pull/24385",
        [Signs(log="'Cubic' mode only supports?:? ")],
    ),
    KnownCause(
        "onnxruntime-vits-second-run",
        "runtime-error",
        "A VITS voice's ScatterND node failed, as it does in ONNX Runtime 1.18 when a session "
        "runs a second time.",
        "Use another release, such as 1.17, or make a new session for each run.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/943",
        [Signs(log=_VITS_SCATTER, confidence="possible")],
    ),
    KnownCause(
        "onnxruntime-node-failed",
        "runtime-error",
        "The model's {operator:operator} node could not run on this input; the status message "
        "says why.",
        "Keep the input's shape and values within the model's range. For a speech model, split "
        "long audio and pad very short clips.",
        "https://github.com/k2-fsa/sherpa-onnx/issues/1519",
        [
            Signs(
                log=r"Non-zero status code returned while running (?P<operator>\w+) node",
                unless=f"QNN graph execute error|{_VITS_SCATTER}",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "onnxruntime-closed-while-running",
        "use-after-free",
        "Another thread was releasing an ONNX Runtime session while this one was running one.",
        "Run and close a session on one thread or under one lock, and wait for Run to return "
        "before closing.",
        "https://github.com/microsoft/onnxruntime/issues/21812",
        [
            Signs(
                frame="OrtSession_run|OrtApis::Run$|InferenceSession::Run$",
                elsewhere="OrtSession_closeSession|ReleaseSession|~InferenceSession",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "onnxruntime-tensor-data",
        "runtime-error",
        "The data given for a tensor does not fit its shape, or is of a class that the tensor "
        "does not take.",
        "Give exactly as many elements as the shape has: in Java, in a rewound buffer or a "
        "rectangular array of primitives; in JavaScript, in the typed array of the tensor's type.",
        "https://github.com/microsoft/onnxruntime/blob/0bd42bd53f/java/src/main/java/ai/onnxruntime/TensorInfo.java",
        [
            Signs(
                log=(
                    r"requires \d+ elements but the buffer has",
                    r"Cannot convert class \S+ to a OnnxTensor",
                    "Cannot create an OnnxTensor (from a base type|with more than)",
                    "Supplied array (is ragged|has a zero dimension)",
                    r"not enough space: expected \d+",
                    "tried creating tensor with negative value in shape",
                    r"Tensor's size ?\(\d+\) does not match data length",
                    r"A \w+ tensor's data must be type of",
                    "Tensor data must (be a TypedArray|be direct|have native byte order)",
                    r"Cannot create a \w+ tensor from a buffer",
                    "elements is less than shape size|elements requires a buffer of at least",
                    "non-contiguous layout and cannot be used to construct a Tensor",
                    "INVALID_DATA, Data must be a list of",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-closed",
        "runtime-error",
        "A session, a tensor or a result was used, or closed again, after close().",
        "Stop inference before closing, and copy the outputs before their Result is closed.",
        "https://github.com/microsoft/onnxruntime/blob/0bd42bd53f/java/src/main/java/ai/onnxruntime/OrtSession.java",
        [
            Signs(
                log=(
                    "(score|from) a closed OrtSession",
                    "Trying to close an? (already )?closed (Ort|SessionOptions|RunOptions)",
                    r"Trying to use a closed (OnnxValue|Ort\w+|SessionOptions)",
                    "(on|with) a closed OrtAllocator",
                    "IllegalStateException: Result is closed",
                    "has been freed and is invalid",
                    "Error: Session is released",
                    "INVALID_SESSION, Session not found",
                    r"OrtValue with ID \S+ not found|Tensor not found or already being disposed",
                )
            )
        ],
    ),
    KnownCause(
        "onnxruntime-closed-twice",
        "use-after-free",
        "A tensor may have been read or closed after it was closed, as when its Result was closed "
        "first.",
        "Copy the values out, and then close only the Result, which closes them, from one thread. "
        "Newer releases ignore a second close.",
        "https://github.com/microsoft/onnxruntime/pull/19133",
        [
            Signs(
                frame="^Java_ai_onnxruntime_Onnx(Tensor|Sequence|Map)_(close|get)",
                signal="SIGSEGV|^$",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "onnxruntime-fault-in-run",
        "use-after-free",
        "ONNX Runtime faulted during Run, as it does when the session, an input or its buffer was "
        "closed or freed meanwhile, or in release 1.23's KleidiAI kernels on some CPUs.",
        "Keep the session and the inputs alive until Run returns, and close them under the same "
        "lock. If it happens on every run, try another release and the CPU provider.",
        "https://github.com/microsoft/onnxruntime/issues/21812",
        [
            # https://github.com/birdnet-team/birdnet-live-app/pull/200
            Signs(
                top="^libonnxruntime",
                frame="OrtSession[_.]run$",
                signal="SEGV_MAPERR|^SIGSEGV$",
                confidence="possible",
            )
        ],
        broad=True,
    ),
)
