"""The known causes of failures in ncnn."""

from __future__ import annotations

from ...api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "ncnn-unknown-layer",
        "missing-kernel",
        "The model has the layer {layer:type}, which this ncnn lacks, so it did not load.",
        "Convert the model again with pnnx and without that operator, or register a custom layer. "
        "Check load_param's result.",
        "https://github.com/nihui/ncnn-android-yolo11/issues/7",
        [Signs(log=r"layer (?P<layer>\S+) not exists or registered")],
    ),
    KnownCause(
        "ncnn-built-without",
        "missing-kernel",
        "This ncnn was built without {option}, which the model or its input needs.",
        "Build it with -D{option}=ON, or take a prebuilt release.",
        "https://github.com/Tencent/ncnn/blob/a4d2ea1d4/src/layer/convolution.cpp#L50",
        [Signs(log=r"please build ncnn with (?P<option>NCNN_\w+) enabled")],
    ),
    KnownCause(
        "ncnn-bad-model-file",
        "bad-model",
        "The model's .param or .bin file is missing, cut short, in another format or not the "
        "other's pair.",
        "Check both paths and sizes; a .param file starts with 7767517. Check the results of "
        "load_param and load_model, and call them in that order.",
        "https://github.com/Tencent/ncnn/blob/a4d2ea1d4/docs/how-to-use-and-FAQ/FAQ-ncnn-throw-error.md",
        [
            Signs(
                log=(
                    r"fopen \S+\.(param|bin) failed",
                    r"AAssetManager_open \S+ failed",
                    "param is too old, please regenerate",
                    "(parse|read) (magic|(layer|blob|top|bottom)_(count|type|name)) failed",
                    "invalid layer_count or blob_count",
                    r"ParamDict (read|parse) [\w ]+ failed",
                    r"layer load_param (\d+ .*)?failed",
                    r"ModelBin read \w+ failed",
                    r"layer load_model \d+ .*failed",
                    r"load_model error at layer \d+",
                    r"ParamDict load_param \d+ .*failed",
                    r"ParamDict load_param_bin \d+ failed",
                    "id < NCNN_MAX_PARAM_COUNT failed",
                )
            ),
            Signs(log="network graph not ready", confidence="possible"),
        ],
    ),
    KnownCause(
        "ncnn-param-not-terminated",
        "buffer-overrun",
        "ncnn read past the end of a .param text that has no final zero byte, as an asset's can "
        "lack.",
        "For an asset, use an ncnn from after 12 September 2025 or copy it to a file. End the text "
        "for load_param_mem with a zero byte.",
        "https://github.com/Tencent/ncnn/blob/a4d2ea1d4/src/datareader.cpp#L185",
        [
            Signs(
                signal="SIGSEGV|^$",
                null=False,
                frame=r"^ncnn::(DataReaderFrom(AndroidAsset|Memory)::scan|Net::load_param_mem)$",
                under="^(strlen|v?sscanf|__strlen)|::scan$",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "ncnn-load-out-of-memory",
        "out-of-memory",
        "ncnn used a null buffer as it repacked a layer's weights, as it does when memory runs "
        "out.",
        "Turn off use_winograd_convolution and use_sgemm_convolution in net.opt, use a smaller "
        "model, and run as arm64-v8a.",
        "https://github.com/Tencent/ncnn/issues/1301",
        [
            Signs(
                frame=r"^ncnn::\w+_(arm|x86)\w*::create_pipeline",
                under="^ncnn::Net::load_model$",
                null=True,
                confidence="possible",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "ncnn-model-not-aligned",
        "bad-model",
        "The model's bytes in memory are not aligned to 4 bytes, as ncnn needs them.",
        "Copy them to an aligned buffer that lives as long as the net, or use the header that "
        "ncnn2mem writes.",
        "https://github.com/Tencent/ncnn/blob/a4d2ea1d4/docs/how-to-use-and-FAQ/FAQ-ncnn-throw-error.md",
        [Signs(log="memory not 32-bit aligned at")],
    ),
    KnownCause(
        "ncnn-wrong-blob",
        "runtime-error",
        "The net has no input or output named {blob:so}: the name is wrong, or the model did not "
        "load.",
        'Use the names that ncnn lists under "Try". If it lists none, the net is empty: check the '
        "path and the result of load_param. Check the results of input and extract too.",
        "https://github.com/Tencent/ncnn/blob/a4d2ea1d4/src/net.cpp#L2585",
        [Signs(log=r"find_blob_index_by_name (?P<blob>\S+) failed")],
    ),
    KnownCause(
        "ncnn-demo-no-window",
        "null-dereference",
        "The camera delivered a frame while there was no window to draw it in, which the ncnn "
        "demos do not check.",
        "Open the camera only after setOutputWindow, or return from on_image while `win` is null.",
        "https://github.com/nihui/ncnn-android-yolov8/blob/79978be/app/src/main/jni/ndkcamera.cpp#L538",
        [
            Signs(frame="^ANativeWindow_getWidth$", under="^NdkCameraWindow::", null=True),
            # That is the offset of ANativeWindow's `query` in a 64-bit process.
            Signs(thread="^ImageReader-", address="^0x90$", confidence="possible"),
        ],
    ),
    KnownCause(
        "ncnn-yolo-output",
        "runtime-error",
        "The detection demo expects other blob names, another output shape or another number of "
        "classes than this model has.",
        "Export the model as the demo describes, and set the demo's class count, class_names and "
        "blob names.",
        "https://github.com/FeiGeChuanShu/ncnn-android-yolov8/issues/36",
        [
            Signs(signal="SIGSEGV", top=r"(^|::)generate_\w*proposals$", confidence="possible"),
            Signs(  # a label beyond class_names
                signal="SIGSEGV",
                frame=r"^(?i:yolo|nanodet)\w*::draw$",
                under="printf|strlen",
                confidence="possible",
            ),
            Signs(  # the demos' camera thread, in a library with no symbols
                signal="SIGSEGV",
                thread="^ImageReader-",
                top=r"\Alib\w*(yolo|nanodet)\w*\.so",
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "ncnn-reads-past-image",
        "buffer-overrun",
        "ncnn went outside an image: its buffer is null, or does not fit its size, stride or pixel "
        "type.",
        "Check the width, height, stride and channels against the buffer, and update an ncnn from "
        "before June 2019.",
        "https://github.com/Tencent/ncnn/issues/944",
        [
            Signs(
                signal="SIGSEGV",
                top=(
                    r"^ncnn::((resize|warpaffine)_bilinear_c\d|kanna_rotate_\w+|yuv420sp2rgb\w*)$",
                    r"^ncnn::Mat::from_(pixels|android_bitmap)\w*$",
                ),
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "ncnn-pixels-refused",
        "runtime-error",
        "ncnn did not convert the image, because of its pixel type or a region outside it: {said}.",
        "Use one of ncnn::Mat's PIXEL_ constants, and clamp the region to the image. Check the "
        "Mat with empty().",
        "https://github.com/Tencent/ncnn/blob/a4d2ea1d4/src/mat_pixel.cpp#L2447",
        [
            Signs(
                log=(
                    r"(?P<said>(unknown|unimplemented) convert type \d+)",
                    r"(?P<said>roi( -?\d+){4} out of image \d+ \d+)",
                    r"(?P<said>copy_cut_border(_3d)? parameter error)",
                )
            )
        ],
    ),
    KnownCause(
        "ncnn-allocator-lifetime",
        "use-after-free",
        "A Mat outlived its pool allocator, or went back to the wrong one.",
        "Release Mats and extractors before their allocator, and do not share an unlocked pool "
        "between threads.",
        "https://github.com/Tencent/ncnn/blob/a4d2ea1d4/src/allocator.cpp#L43",
        [Signs(log="pool allocator (destroyed too early|get wild)")],
    ),
    KnownCause(
        "ncnn-gpu-destroyed-first",
        "use-after-free",
        "The GPU instance was destroyed before the Net that used it.",
        "Destroy every Extractor and Net before destroy_gpu_instance(). If you do, update ncnn: "
        "older versions also log this when an Extractor is cleared twice.",
        "https://github.com/Tencent/ncnn/issues/1495",
        # The other cause: https://github.com/Tencent/ncnn/pull/6002
        [Signs(log="reclaim_(blob|staging)_allocator get wild allocator", confidence="possible")],
    ),
    KnownCause(
        "ncnn-freed-while-running",
        "use-after-free",
        "Another thread cleared or destroyed the net while this one ran it.",
        "Hold one lock around inference, and around reloading or destroying the net.",
        "https://github.com/Tencent/ncnn/issues/707",
        [
            Signs(
                frame="^ncnn::Extractor::extract$",
                elsewhere="^ncnn::Net::(clear|~Net)$",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "ncnn-vulkan-option",
        "runtime-error",
        "Vulkan was asked of an extractor whose net was loaded without it, so it runs on the CPU.",
        "Set net.opt.use_vulkan_compute before load_param. An int8 model may turn it off again.",
        "https://github.com/nihui/ncnn-android-yolov5/issues/46",
        [
            Signs(
                log="set_vulkan_compute failed, network use_vulkan_compute disabled",
                signal="^$",
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "ncnn-no-vulkan",
        "driver-failure",
        "ncnn could not start Vulkan: this device or emulator has no driver that it can use.",
        "Check get_gpu_count() before you ask for the GPU, and use the CPU when it is 0.",
        "https://github.com/Tencent/ncnn/blob/a4d2ea1d4/src/gpu.cpp",
        [
            Signs(
                log=(
                    r"vk(CreateInstance|EnumeratePhysicalDevices) failed -\d",
                    "load vulkan driver failed",
                    "no vulkan device",
                ),
                confidence="possible",
            )
        ],
    ),
    KnownCause(
        "ncnn-shader-not-compiled",
        "bad-library",
        "glslang could not compile one of ncnn's shaders, as when ncnn was built with the "
        "system's glslang and not its own.",
        "Build with ncnn's glslang submodule (NCNN_SYSTEM_GLSLANG=OFF), or take a current prebuilt "
        "release.",
        "https://github.com/Tencent/ncnn/issues/3416",
        [Signs(log=("compile spir-v module failed", "compile_spirv_module failed"))],
    ),
    KnownCause(
        "ncnn-gpu-teardown",
        "use-after-free",
        "ncnn crashed as it freed its Vulkan objects, as it does when they are destroyed in the "
        "wrong order.",
        "Destroy every net, and then call destroy_gpu_instance() once, before the process exits. "
        "Update an ncnn from before 2024.",
        "https://github.com/Tencent/ncnn/issues/1207",
        [
            Signs(
                signal="SIGSEGV",
                frame=r"^ncnn::(destroy_gpu_instance|VulkanDevice\w*::(~|destroy_dummy))",
                confidence="possible",
            ),
            Signs(
                signal="SIGSEGV",
                frame="^ncnn::Net::(clear|~Net)$",
                under=r"^ncnn::(Vk\w+|VulkanDevice|Pipeline\w*)::",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "ncnn-net-not-ready",
        "null-dereference",
        "ncnn ran a net with null weights or input, as it does when the model did not load, an "
        "input was empty or not set, or options changed after loading.",
        "Set net.opt, then call load_param and then load_model, and check both results. Check "
        "that the input Mat is not empty and has the model's name and shape.",
        "https://github.com/Tencent/ncnn/issues/148",
        [
            Signs(
                frame="^ncnn::(Net(Private)?::(do_)?forward_layer|Extractor::extract)$",
                null=True,
                confidence="possible",
            ),
            Signs(  # a debugger's backtrace has no fault address
                top="^ncnn::Net(Private)?::forward_layer$",
                signal="SIGSEGV",
                address="^$",
                confidence="possible",
            ),
        ],
        broad=True,
    ),
)
