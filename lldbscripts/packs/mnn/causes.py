"""The known causes of failures in MNN."""

from __future__ import annotations

from ...api import KnownCause, Signs, closed_while_running

CAUSES = (
    KnownCause(
        "mnn-bad-model-file",
        "bad-model",
        "The model, or one of its files, is missing, cut short or not an MNN model.",
        "Check each file's path and size, and test createFromFile's result for null.",
        "https://github.com/alibaba/MNN/blob/4d40bdbd7/source/core/Interpreter.cpp#L69",
        [
            Signs(
                log=(
                    r"Can't open file: ?\S+\.mnn(\.weight)?$",
                    "Create interpreter failed,",
                    "Buffer is null for create interpreter",
                    "Invalidate buffer to create",
                    "Model has no oplist",
                    r"Invalid Model, the \d+ op is empty",
                    "Unable to open llm_config file",
                    "can't load tokenzier from",
                    "Invalid net, for null oplist",
                    r"\[Error\]: Failed to load tokenizer from",
                    r"\[Error\]: [\w ]+ not found: \S+\.(mnn|weight|txt|json)",
                    r"Can't open file: ?\S*(config\.json|tokenizer\.txt|embeddings\w*\.bin)$",
                    "NULL file for create interpreter",
                    r"Error for open \S+\.mnn",
                    r"\[Error\]: Failed to open .* \(permission denied\?\)",
                    "Failed to open embedding file!",
                    r"Can't find subgraph: \S+ maybe the model is",
                    "ReadQuanData_c return weightLength is 0",
                    "Read quan weights error with idx",
                    "createLLM failed for config path",
                )
            ),
            Signs(
                top="^MNN::Interpreter::create(MultiPath)?Session$",
                null=True,
                confidence="possible",
            ),
            Signs(log=r"MNNNetInstance\.createSession\(.*on a null object", confidence="possible"),
        ],
    ),
    KnownCause(
        "mnn-buffer-too-large",
        "runtime-error",
        "The size of one of MNN's buffers overflowed 32 bits.",
        "Use a smaller input, or split the operator; a 3D convolution needs many times its input.",
        "https://github.com/alibaba/MNN/issues/2203",
        [Signs(log=r"Acquire buffer size = -\d{6}")],
    ),
    KnownCause(
        "mnn-shapes",
        "runtime-error",
        "MNN could not work out the tensors' shapes from this input, so the session has no "
        "buffers.",
        "Call resizeTensor with the right dimensions and then resizeSession. Use the Module API "
        "for a model with control flow.",
        "https://github.com/alibaba/MNN/blob/4d40bdbd7/source/core/Session.cpp#L282",
        [
            Signs(
                log="Can't run session because not resized",
                also="Compute Shape Error",
                unless=r"Don't support type \[|Create execu?tion error",
            ),
            Signs(
                log=(
                    "Can't run session because not resized",  # after any failure to resize
                    "Invalid Tensor, the session may not be ready",
                    r"Cannot Squeeze dim\[",
                    "Can't compute shape$",
                    "Compute Shape Error for",
                    r"Reshape error: \d+ -> \d+",
                    "Broad cast error, dim1",
                    r"Error to compute shape for \w",
                    "Error for concat size of op",
                    r"Resize error for .*, code=3\b",
                ),
                confidence="possible",
            ),
            Signs(
                log=(
                    "Error for compute convolution shape",
                    "don't support case for shape compute need input content",
                )
            ),
        ],
    ),
    KnownCause(
        "mnn-operand-types",
        "runtime-error",
        "An operator got two inputs of different types, as when an input was made as float and "
        "the model takes int.",
        "Make each input with the model's own type. If they have it, convert the model again with "
        "this release.",
        "https://github.com/alibaba/MNN/blob/4d40bdbd7/source/shape/ShapeBinaryOp.cpp",
        [
            Signs(
                log="Error for binary op: input0's type != input1's type",
                unless="Converted Success|Start to Optimize the MNN Net",  # harmless there
            )
        ],
    ),
    KnownCause(
        "mnn-host-tensor",
        "runtime-error",
        "MNN did not copy a tensor, because the host's type, rank or size is not the session's.",
        "Make the host tensor from the session's own, after the last resize. Give int64 inputs as "
        "int32, and double as float.",
        "https://github.com/alibaba/MNN/blob/4d40bdbd7/source/backend/cpu/CPUBackend.cpp#L831",
        [
            Signs(
                log=(
                    "Input type not match session's tensor",
                    "srcBuffer dimension not equal to dstBuffer",
                    "Can't copy buffer, length no enough",
                )
            )
        ],
    ),
    KnownCause(
        "mnn-reads-past-image",
        "buffer-overrun",
        "MNN's ImageProcess went outside an image, whose size, stride or format may not fit its "
        "buffer.",
        "Check the width, height, stride and sourceFormat against the buffer, and keep the buffer "
        "alive until convert returns.",
        "https://github.com/alibaba/MNN/issues/1662",
        [
            Signs(
                signal="SIGSEGV",
                null=False,
                frame="^MNN::CV::ImageProcess::convert$",
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "mnn-opencl-image-too-large",
        "driver-failure",
        "A tensor is larger than this GPU's OpenCL images can be.",
        "Use a smaller input, or set MNN_GPU_MEMORY_BUFFER in the config's mode.",
        "https://github.com/alibaba/MNN/blob/4d40bdbd7/source/backend/opencl/core/OpenCLBackend.cpp#L748",
        [
            Signs(log=r"Alloc Image \d+ x \d+ error, code: ?-40\b"),
            Signs(log="beyond cl_image creat size", signal="^$", confidence="possible"),
        ],
    ),
    KnownCause(
        "mnn-null-tensor",
        "runtime-error",
        "MNN had no tensor or session to return: a name is not the model's, or the model had not "
        "loaded or had been released.",
        "Use the model's own tensor names, call releaseModel only after the last resize, and "
        "check each result for null.",
        "https://github.com/alibaba/MNN/blob/4d40bdbd7/source/core/Session.cpp#L475",
        [
            Signs(
                log=(
                    "Error: can't find (in|out)put:",
                    "Invalide Session!!",
                    "The model buffer has been released",
                    "PipelineModule:: Can't find output",
                    r"tensor \[ .* \] is input but not found",
                    "Bad outputname: ",
                    "MNNNetInstance native pointer is null",
                )
            ),
            Signs(
                top=(
                    r"^MNN::Interpreter::(getSession\w+|resize(Tensor|Session)|runSession)$",
                    r"^MNN::Tensor::(Tensor|copy(From|To)HostTensor|shape|size|getDimensionType)$",
                ),
                null=True,
                unless="Can't open file|Create interpreter failed",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "mnn-llm-model-version",
        "bad-model",
        "The model's tokenizer or export does not match this version of MNN's LLM engine.",
        "Download the model again, and update the app.",
        "https://github.com/wangzhaode/mnn-llm/issues/207",
        [
            Signs(
                message="unordered_map::at: key not found",
                frame="^(MNN::Transformer::)?(Llm|Tokenizer|Tiktoken)::",
                confidence="possible",
            ),
            Signs(
                message="unordered_map::at: key not found",
                also=r"load tokenizer|\.mnn \.\.\. Done",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "mnn-out-of-memory",
        "out-of-memory",
        "MNN could not allocate an operator's memory.",
        "Use a smaller input or model, or a lower precision, and release other sessions first. "
        "With use_mmap, check the free space in tmp_path.",
        "https://github.com/alibaba/MNN/blob/4d40bdbd7/source/core/Pipeline.cpp",
        [
            Signs(
                log=(
                    r"Pipeline: (execution invalid \(OOM\)|_allocTensor failed)",
                    "Alloc buffer error for cpu backend",
                    "Alloc memory for const tensor error",
                    "MNNJNI: Memory not enough",
                    "MNNJNI: Memory Alloc Failed",
                    "Alloc memory error for extract",
                    "Not enought memory",
                )
            ),
            Signs(log=("MNNMmapFile failed for", "MNN: Mmap failed"), confidence="possible"),
        ],
    ),
    KnownCause(
        "mnn-backend-not-registered",
        "missing-backend",
        "The backend that was asked for is not registered, so MNN uses the CPU if it has that one.",
        "Build it in (MNN_OPENCL, MNN_VULKAN) with MNN_SEP_BUILD=OFF, or load libMNN_CL.so "
        "yourself. Link a static MNN with --whole-archive.",
        "https://github.com/alibaba/MNN/issues/2229",
        [
            Signs(
                log=("Create (Backend|Runtime) Failed because no creator", "Find type=0 backend")
            ),
            Signs(
                log=r"(?i:can't find) type=[1-9]\d* backend",
                message="^$",
                signal="^$",
                unless="(?i:(?<!cache file )error|failed|exception)",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "mnn-built-without",
        "missing-kernel",
        "This build of MNN, or the backend in use, lacks the model's {operator} operator.",
        "Build with MNN_SUPPORT_TRANSFORMER_FUSE=ON for attention, and MNN_WITH_PLUGIN=ON for a "
        "model that was compiled for an NPU. If it has them, use the CPU backend.",
        "https://github.com/alibaba/MNN/blob/4d40bdbd7/source/backend/cpu/CPUOPRegister.cpp",
        [
            Signs(log=r"(?P<operator>Plugin) is not supported\. Please recompile with"),
            Signs(log=r"Don't support type \[(?P<operator>\w*Attention)\]", confidence="possible"),
        ],
    ),
    KnownCause(
        "mnn-unknown-operator",
        "missing-kernel",
        "This MNN lacks an operator or type of the model: it is older than the converter, or a "
        "static link dropped its operators.",
        "Use the release that converted the model, and link a static MNN with --whole-archive.",
        "https://github.com/alibaba/MNN/issues/2803",
        [
            Signs(
                log=(
                    r"Don't support type (\[\w+\]|\d+,)",
                    "Unsupported data type!",
                    r"Error for \S*core.Tensor\.cpp, \d+",
                    r"Create execu?tion error : \d+",
                    r"CpuBinary: unsupported data type \(",
                ),
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "mnn-numbered-check",
        "runtime-error",
        "A check in MNN failed, as one does when an input has the wrong data type or layout.",
        "Make each input tensor with the type and the dimension order of the model's. The number "
        "is a line of MNN's source, and not an error code.",
        "https://github.com/alibaba/MNN/issues/967",
        [Signs(log=r"(^|MNNJNI: )Error for \d{1,5}$", confidence="possible")],
        broad=True,
    ),
    KnownCause(
        "mnn-llm-not-loaded",
        "bad-model",
        "The model did not load in MNN's LLM engine, as when a file of its folder is missing or of "
        "another version, or the device lacks its backend or the memory.",
        "Download the whole folder again, export with this release, try the CPU backend, and check "
        "the result of load().",
        "https://github.com/alibaba/MNN/issues/3514",
        [
            Signs(
                frame=r"^(MNN::Transformer::)?Llm::(load\w*|forward\w*|response|generate\w*)$",
                null=True,
                confidence="possible",
            ),
            Signs(
                top="^MNN::Express::Module::(clone|onForward)$",
                frame="Llm::forward",
                signal="^$",
                confidence="possible",
            ),
            Signs(
                log=(
                    "Load module failed, please check model",
                    "Module load failed for config: ",
                    "Model load failed - the model module could not be loaded",
                    r"LLM in error state\. Status: -1",
                ),
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    closed_while_running("mnn-closed-while-running", "MNN::"),
)
