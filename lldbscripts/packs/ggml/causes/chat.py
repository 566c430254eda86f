"""The known causes of failures in llama.cpp: tokenizers, chat templates and grammars."""

from __future__ import annotations

from ....api import KnownCause, Signs

CAUSES = (
    KnownCause(
        "llama-roles-out-of-turn",
        "runtime-error",
        "The model's chat template refuses the order of the messages.",
        "Send at most one system message, first, and then user and assistant messages in turn. "
        "Put a system prompt that the template does not take into the first user message.",
        "https://github.com/ggml-org/llama.cpp/issues/19851",
        [
            Signs(
                log=r"(Jinja Exception|what\(\)|runtime_error): [^({]*"
                "([Cc]onversation roles must alternate|System message must be at the beginning)"
            )
        ],
    ),
    KnownCause(
        "llama-tokenizer-regex",
        "runtime-error",
        "The tokenizer's std::regex recurses for each character, and a long run of like "
        "characters was too much for it.",
        "Break up long runs of letters or blank lines in the prompt, or update llama.cpp.",
        "https://github.com/ggml-org/llama.cpp/pull/21257",
        [
            Signs(
                signal="SIGSEGV",
                frame="std::__detail::_Executor",
                module="libllama",
                confidence="possible",
            ),
            Signs(
                log=r"Regex error: regex_error\(error_(stack|complexity)\)",
                also="Failed to process regex",
            ),
        ],
    ),
    KnownCause(
        "llama-text-not-utf8",
        "uncaught-exception",
        "The tokenizer was given text that is not valid UTF-8, such as a string cut inside a "
        "character.",
        "Cut text only between characters, or update llama.cpp, which now replaces such bytes.",
        "https://github.com/ggml-org/llama.cpp/pull/11729",
        [
            Signs(frame="^unicode_cpt_from_utf8", under="__cxa_throw"),
            Signs(log="failed to convert utf8 to codepoint"),
            Signs(message="invalid_argument: invalid character$", confidence="possible"),
        ],
    ),
    KnownCause(
        "llama-chat-template",
        "runtime-error",
        "llama.cpp could not apply this model's chat template, and the error was not handled.",
        "Check the call's result, pass a template that it supports, or update llama.cpp.",
        "https://github.com/shubham0204/SmolChat-Android/issues/61",
        [
            Signs(
                frame="^__cxa_throw",
                top="^(common_chat_templates?_|minja::|jinja::)",
                confidence="possible",
            ),
            Signs(
                log=(
                    "this custom template is not supported",
                    "failed to apply chat template",
                    "Unable to generate parser for this template",
                    "llama_(model_chat|chat_apply)_template failed",
                ),
                confidence="possible",
            ),
        ],
    ),
    KnownCause(
        "llama-grammar",
        "runtime-error",
        "The grammar is not valid, or a token was accepted that it does not allow.",
        "Check the GBNF or JSON schema. Accept each token only once, since llama_sampler_sample "
        "accepts it too, and reset the sampler between replies.",
        "https://github.com/mybigday/llama.rn/blob/638383c6c3/cpp/llama-grammar.cpp",
        [
            Signs(
                log=(
                    "Unexpected empty grammar stack",
                    r"GGML_ASSERT.*!grammar(\.|->)stacks\.empty",
                    "failed to parse grammar",
                    "error parsing grammar:",
                    "unsupported grammar, left recursion",
                )
            ),
            Signs(frame="^llama_grammar_accept", under="^__cxa_throw|ggml_abort$"),
            Signs(log="(Error|Exception): Failed to initialize sampling", confidence="possible"),
        ],
    ),
    KnownCause(
        "llama-byte-not-in-vocabulary",
        "uncaught-exception",
        "The text has a character that the model's vocabulary has no token for, not even one for "
        "each byte.",
        "Use a model that was converted with its byte tokens, or remove such characters from the "
        "prompt.",
        "https://github.com/ggml-org/llama.cpp/issues/2580",
        [Signs(frame="^llama_(vocab::)?byte_to_token", under="^__cxa_throw|throw_out_of_range")],
    ),
    KnownCause(
        "llama-reply-not-parsed",
        "runtime-error",
        "llama.cpp's chat parser threw on the model's reply, as on a tool call or a thinking tag "
        "that is cut short or malformed.",
        "Catch the exception and use the raw text, allow the reply more tokens, or update "
        "llama.cpp.",
        "https://github.com/ggml-org/llama.cpp/pull/20729",
        [
            Signs(
                log=(
                    r"Failed to parse input at pos \d+",
                    "The model produced output that does not match the expected",
                    "Invalid diff: ('|tool call mismatch)",
                )
            ),
            Signs(frame="^common_chat_(peg_)?parse$", under="^__cxa_throw", confidence="possible"),
        ],
    ),
)
