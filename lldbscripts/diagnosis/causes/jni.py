"""The known causes of failures in JNI, ART and R8, and the other languages that call a runtime."""

from __future__ import annotations

from .entry import KnownCause, Signs

_NO_SYSTEM_METHOD = (
    r"NoSuchMethodError: No \w+ method .* in class "
    r"L(?P<type>(java|android(?!/support|/arch))/[\w/$]+);"
)

CAUSES = (
    KnownCause(
        "java-library-version",
        "bad-library",
        "The app's {type:class} is not the one that another library was compiled against: Gradle "
        "chose another version of it, or R8 removed a member.",
        "Find the clash with `gradlew dependencies`, and keep one version that suits both. For "
        "protobuf, use protobuf-javalite alone.",
        "https://github.com/google-ai-edge/mediapipe/issues/2456",
        [
            Signs(
                log=(
                    r"NoSuchMethodError: No \w+ method .* in class L(?P<type>(?!java"
                    r"|android[/.])[\w/.$]+)",
                    r"NoSuchFieldError: No (\w+ )?field \w+ of type \S+ in class L(?P<type>(?!java"
                    r"|android[/.])[\w/.$]+)",
                    r"IncompatibleClassChangeError: Found (class|interface) (?P<type>[\w.$]+), but",
                )
            )
        ],
    ),
    KnownCause(
        "java-api-of-newer-android",
        "bad-library",
        "A library calls a method of {type} that this Android version lacks.",
        "Use a release that supports your minSdk, or raise it. For a java.nio buffer, compile with "
        "`--release 8` or cast it to Buffer before the call.",
        "https://github.com/magnusja/libaums/issues/347",
        [Signs(message=_NO_SYSTEM_METHOD), Signs(log=_NO_SYSTEM_METHOD, confidence="possible")],
    ),
    KnownCause(
        "jni-name-not-found",
        "jni-error",
        "Native code looked up {name:a Java class or member} by name and it is not there, usually "
        "because R8 removed or renamed it in a release build.",
        "Add a keep rule for the runtime's Java package, such as `-keep class PACKAGE.** { *; }`, "
        "and for com.sun.jna or com.facebook.jni if it uses them. If a debug build fails too, the "
        "classes and the .so are of different versions, or FindClass ran on a native thread.",
        "https://github.com/LineageOS/android_art/blob/ab1f62ad90/runtime/jni/jni_internal.cc#L556",
        [
            Signs(
                log=(
                    "JNI DETECTED ERROR.*: (java_class|mid|fid) == null",
                    "JNI DETECTED ERROR.*j(method|field)ID was NULL",
                    r"ending exception.*ClassNotFoundException(.*?(?P<name>\w+[./][\w$./]+))?",
                    "ending exception.*NoClassDefFoundError",
                    "ending exception.*NoSuch(Method|Field)Error",
                    'NoSuchMethodError: no .*static method "((?P<name>[^"]+)")?',
                    r'NoSuchFieldError: no "\S+" field "(?P<name>\w+)"',
                    r"Failed to register native method (?P<name>[\w$.]+)",
                    r"JniException: java\.lang\.(ClassNotFound|NoClassDefFound|NoSuch[MF])",
                    r"NoSuchFieldError: [Nn]o field with name='(?P<name>\w+)'",
                    r"Can't obtain .{0,80}class com\.sun\.jna\.",
                )
            ),
            Signs(
                frame="JniAbort",
                # ART calls the second just after JNI_OnLoad, and so meets what that left pending.
                under="^art::.*::(Get(Static)?(Method|Field)ID|SetClassLoaderOverride)",
                message="^$",
                confidence="possible",
            ),
            Signs(
                log=r"ClassNotFoundException: (?P<name>[\w.$]+)$",
                also=r"at java\.lang\.(System\.loadLibrary|Runtime\.nativeLoad)",
                confidence="possible",
            ),
            # All that fbjni said when its HybridData$Destructor was gone.
            Signs(message="^ptr$", signal="SIGABRT", confidence="possible"),
            Signs(
                log=(
                    "JNI_ERR returned from JNI_OnLoad",
                    "JNI DETECTED ERROR.*received NULL jclass",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "gson-types-removed",
        "bad-library",
        "R8 removed the generic signature that Gson reads from a TypeToken.",
        "Update to Gson 2.11, which brings its keep rules, or keep TypeToken and its subclasses.",
        "https://github.com/google/gson/issues/2646",
        [Signs(log="TypeToken must be created with a type argument")],
    ),
    KnownCause(
        "jni-split-character",
        "jni-error",
        "Text that starts or ends inside a UTF-8 character went to NewStringUTF, as when a "
        "model's token holds only part of a character.",
        "Hold a token's bytes back until they form whole characters, or pass a byte[] and decode "
        "it in Java.",
        "https://github.com/mtkresearch/BreezeApp/issues/19",
        [
            Signs(
                log=(
                    r"not valid Modified UTF-8: illegal continuation byte (0|0x0+)\b",
                    "not valid Modified UTF-8: illegal start byte 0x[89ab]",
                )
            ),
            Signs(
                frame="^art::.*::NewStringUTF",
                under="JniAbort",
                message="^$",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "json-split-character",
        "uncaught-exception",
        "nlohmann::json was asked to write text that is not UTF-8, as when a model's token holds "
        "only part of a character.",
        "Join the tokens' bytes before you store them, or pass error_handler_t::replace to dump(). "
        "If a plug-in makes the call, update it or report it there.",
        "https://github.com/BasedHardware/omi/issues/4236",
        [Signs(message=r"json\.exception\.type_error\.316")],
    ),
    KnownCause(
        "jni-bad-text",
        "jni-error",
        "NewStringUTF was given bytes that are not valid Modified UTF-8.",
        "Pass a byte[] and decode it in Java. If the text is a model's token, join tokens until "
        "they form whole characters.",
        "https://github.com/LineageOS/android_art/blob/ab1f62ad90/runtime/jni/check_jni.cc#L1446",
        [Signs(log="input is not valid Modified UTF-8")],
        broad=True,
    ),
    KnownCause(
        "jni-wrong-thread",
        "jni-error",
        "A thread used a JNIEnv that is not its own, or ended while it was still attached to the "
        "VM.",
        "Keep the JavaVM and not the JNIEnv. Attach the thread that calls back, and detach it "
        "before it ends.",
        "https://github.com/LineageOS/android_art/blob/ab1f62ad90/runtime/jni/check_jni.cc#L1359",
        [
            Signs(
                log=(
                    r"using JNIEnv\* from thread",
                    "making JNI calls without being attached",
                    "Native thread exited without calling DetachCurrentThread",
                )
            )
        ],
    ),
    KnownCause(
        "jni-stale-reference",
        "jni-error",
        "Native code used a Java reference after deleting it, or after the call that owned it had "
        "returned.",
        "Keep a callback or buffer with NewGlobalRef, and delete that only after the worker has "
        "stopped.",
        "https://github.com/LineageOS/android_art/blob/ab1f62ad90/runtime/jni/check_jni.cc#L909",
        [
            Signs(
                log=(
                    "use of deleted (local|global|weak global) reference",
                    "use of invalid jobject",
                    r"JNI ERROR \(app bug\): (\w+ is an invalid|accessed (stale|deleted)"
                    "|attempt to use stale)",
                )
            )
        ],
    ),
    KnownCause(
        "jni-reference-leak",
        "jni-error",
        "The table of {table:JNI} references is full, because native code makes them and does not "
        "delete them.",
        "Delete each reference in the loop that makes it, or use PushLocalFrame. The summary "
        "under the message names the class that leaks.",
        "https://github.com/LineageOS/android_art/blob/ab1f62ad90/runtime/indirect_reference_table.cc#L267",
        [
            Signs(
                log=r"\(app bug\): (?P<table>local|global"
                "|weak global) reference table overflow"
            )
        ],
    ),
    KnownCause(
        "jni-null-argument",
        "jni-error",
        "Native code gave JNI a null string, array or object: Java passed null, or an earlier "
        "call failed and its result was not checked.",
        'The "from" line names the native method. Check its arguments, such as a path or a name '
        "that was never set, and each result that it passes on.",
        "https://github.com/LineageOS/android_art/blob/ab1f62ad90/runtime/jni/check_jni.cc#L858",
        [
            Signs(
                log=(
                    "JNI DETECTED ERROR.*(received NULL j(string|object|array)|jarray was NULL)",
                    "JNI DETECTED ERROR.*: (java_(array|string|object)|obj) == null",
                    "JNI DETECTED ERROR.*(on null|operation on NULL) object",
                    "JNI DETECTED ERROR.*non-zero capacity for nullptr pointer",
                ),
                unless="ending exception",
            )
        ],
        broad=True,
    ),
    KnownCause(
        "jni-types-differ",
        "jni-error",
        "Native code took a Java value or method for another type than it has, as when the Java "
        "declaration and the C function differ.",
        "Compare the two, parameter by parameter, and take the classes and the .so from one "
        "release.",
        "https://github.com/LineageOS/android_art/blob/ab1f62ad90/runtime/jni/check_jni.cc",
        [
            Signs(
                log=(
                    "JNI DETECTED ERROR.*(has wrong type|has non-array type|incompatible array)",
                    "JNI DETECTED ERROR.*primitive array elements with an object of type",
                    "JNI DETECTED ERROR.*(return type of .* does not match|with the wrong type)",
                )
            )
        ],
    ),
    KnownCause(
        "jni-pending-exception",
        "uncaught-exception",
        "Java code threw {thrown:an exception}, and native code made another JNI call without "
        "checking for it.",
        "Fix that exception, which is the real fault, and call ExceptionCheck after each call "
        "into Java.",
        "https://github.com/LineageOS/android_art/blob/ab1f62ad90/runtime/jni/check_jni.cc#L1406",
        [
            Signs(
                log=(
                    r"called with pending exception:? '?(?P<thrown>[\w.$]+)",
                    r"No pending exception expected: (?P<thrown>[\w.$]+)",
                )
            ),
            Signs(frame="AssertNoPendingException", message="^$"),
        ],
        broad=True,
    ),
    KnownCause(
        "jni-misuse",
        "jni-error",
        "ART stopped the process because native code made a JNI call that is not valid.",
        'Fix the call in the first frame under libart.so. ART logs the reason after "JNI DETECTED '
        'ERROR"; a debuggable build checks more and says more.',
        "https://github.com/LineageOS/android_art/blob/ab1f62ad90/runtime/jni/check_jni.cc",
        [
            Signs(log="JNI DETECTED ERROR IN APPLICATION", unless="received NULL jclass"),
            Signs(frame="JniAbort", message="^$", confidence="possible"),
        ],
        broad=True,
    ),
    KnownCause(
        "jni-no-implementation",
        "bad-library",
        "No loaded library exports {method:the native method}: the library was not loaded or is of "
        "another version, or the Java class was moved or renamed.",
        "Load it before the first call, and look above for `dlopen failed`. Keep the binding's "
        "package name, and take the classes and the .so from one release for Android; a desktop "
        "jar has no Android library.",
        "https://github.com/LineageOS/android_art/blob/ab1f62ad90/runtime/jni/java_vm_ext.cc#L298",
        [
            Signs(
                log=r"UnsatisfiedLinkError:? No implementation found for \S+ (?P<method>[\w.$]+)"
            ),
            Signs(  # ART logs this for an error that the app catches, too
                log=r"No implementation found for \S+ (?P<method>[\w.$]+)\(",
                signal="^$",
                message="^$",
                confidence="possible",
            ),
        ],
        broad=True,
    ),
    KnownCause(
        "java-link-error",
        "bad-library",
        "A native library did not load, or lacks a method that the Java code declares.",
        "Package the library, and all that it links, for this phone's ABI. A vendor's library "
        "also needs <uses-native-library> in the manifest.",
        "https://github.com/aosp-mirror/platform_bionic/blob/731631f30/linker/linker.cpp#L1354",
        [Signs(message=r"java\.lang\.UnsatisfiedLinkError", confidence="possible")],
        broad=True,
    ),
    KnownCause(
        "java-heap-too-small",
        "out-of-memory",
        "An allocation did not fit in the Java heap, whose limit is far below the phone's memory.",
        "If it holds the model, give the runtime the model's path or a mapped buffer, and not a "
        "byte array.",
        "https://github.com/microsoft/onnxruntime/issues/19514",
        [
            Signs(
                log=r"(OutOfMemoryError:|^|Could not invoke \S+) ?Failed to allocate a \d{8,} byte"
            ),
            Signs(
                message=r"java\.lang\.OutOfMemoryError",
                unless=r"allocate a \d{1,7} byte",
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "il2cpp-instance-callback",
        "runtime-error",
        "Unity's IL2CPP cannot give native code a callback that is an instance method or a "
        "closure.",
        "Make the callback static and mark it [MonoPInvokeCallback], or update the plug-in.",
        "https://github.com/Macoron/whisper.unity/issues/39",
        [Signs(log="IL2CPP does not support marshaling delegates that point to instance")],
    ),
    KnownCause(
        "flutter-reply-off-main-thread",
        "runtime-error",
        "A Flutter plug-in sent a result or an event from a worker thread.",
        "Post it with Handler(Looper.getMainLooper()), or update the plug-in.",
        "https://github.com/flutter/flutter/issues/34993",
        [Signs(log="Methods marked with @UiThread must be executed on the main thread")],
    ),
    KnownCause(
        "dart-callback-gone",
        "use-after-free",
        "Native code called a Dart callback that was closed, or from a thread or isolate that "
        "does not own it.",
        "Clear the runtime's callbacks, such as its log callback, before their isolate ends. Use "
        "NativeCallable.listener for calls from other threads.",
        "https://github.com/netdur/llama_cpp_dart/issues/88",
        [
            Signs(
                log=(
                    "Callback invoked after it has been deleted",
                    "Cannot invoke native callback (from a different|outside an) isolate",
                )
            ),
            Signs(frame="DLRT_GetFfiCallbackMetadata", under="dart::Assert::Fail"),
        ],
    ),
    KnownCause(
        "dart-object-not-sendable",
        "runtime-error",
        "An object that cannot leave its isolate, such as a model with native pointers or a "
        "closure that holds a widget's state, was sent to another.",
        "Run a top-level function there, and send it only plain values: the model's path or its "
        "address as an int.",
        "https://github.com/am15h/tflite_flutter_plugin/issues/82",
        [Signs(log=("Illegal argument in isolate message", "cannot be passed between isolates"))],
    ),
    KnownCause(
        "rust-panic",
        "abort",
        "Rust code panicked{at:}, and the panic ended the process.",
        "Read the panic's message, which goes to stderr: in an app, log it from a panic hook. "
        "Return errors across JNI in place of unwrap().",
        "https://github.com/folkengine/random_name_generator_rs/issues/28",
        [
            Signs(log=r"' (\(\d+\) )?panicked(?P<at> at .{1,200}?):?$"),
            Signs(
                frame="^(core::panicking::panic|(__rustc::)?(rust_begin_unwind|rust_panic)"
                "|core::result::unwrap_failed)",
                signal="SIGABRT|^$",
            ),
        ],
        broad=True,
    ),
)
