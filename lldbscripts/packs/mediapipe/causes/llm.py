"""The known causes of failures in MediaPipe: language models."""

from __future__ import annotations

from ....api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "mediapipe-context-exceeded",
        "runtime-error",
        "The prompt and its history exceed maxTokens or the model's own limit, which count input "
        "and output together.",
        "Start a new session, shorten the prompt, or raise maxTokens within the model's limit.",
        "https://github.com/wannaphong/android-hostai/issues/148",
        [
            Signs(
                log=(
                    "Input is too long for the model to process",
                    "Input token ids are too long",
                    "Maximum kv-cache size reached",
                    "Max number of tokens reached, context window",
                    "The input context length is too long",
                    "prefill work group size exceeds available state entries",
                )
            )
        ],
    ),
    KnownCause(
        "mediapipe-max-tokens",
        "runtime-error",
        "maxTokens is larger than the KV cache that this model was converted with.",
        "Lower maxTokens to the limit in the message, or use a conversion with a larger cache.",
        "https://github.com/DenisovAV/flutter_gemma/issues/62",
        [Signs(log="Max number of tokens is larger than the maximum cache size")],
    ),
    KnownCause(
        "mediapipe-llm-busy",
        "runtime-error",
        "The session was called, or closed, while it was still generating a reply.",
        "Wait for done=true, or cancel the reply, before the next call.",
        "https://github.com/google-ai-edge/mediapipe/blob/85c0cdc7d/mediapipe/tasks/java/com/google/mediapipe/tasks/genai/llminference/LlmTaskRunner.java",
        [Signs(log="Previous invocation still processing")],
    ),
    KnownCause(
        "mediapipe-llm-cpu-only",
        "missing-backend",
        "The model is for the GPU, and a MediaPipe built from source runs language models only on "
        "the CPU.",
        "Use the tasks-genai package from Google's Maven repository, or a CPU model.",
        "https://github.com/google-ai-edge/mediapipe/issues/5535",
        [Signs(log=r'llm_inference_engine_cpu\.cc:\d+\) \(backend\)==\("cpu"\)')],
    ),
)
