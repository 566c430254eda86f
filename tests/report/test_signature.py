import pytest

from lldbscripts.report.names import name_parts, shown_name
from lldbscripts.report.rates import rate_interval, rate_ruled_out
from lldbscripts.report.signature import crash_title, group_crashes, signature
from tests.report.samples import crash, frame

LIVE = crash(
    frame("__memcpy_aarch64_simd", "libc.so", 0x4C9D0),
    frame("copy_row(float*)", offset=0x11A2C, inlined=True),
    frame("void rt::Tensor::copy<float>(float const*)", offset=0x11A2C, build_id="ab"),
    frame("rt::(anonymous namespace)::run(int)", offset=0x22B30, build_id="ab"),
    frame("main", "runner", 0x3C44, build_id="cd"),
    frame("__libc_init", "libc.so", 0x6A3D0),
    frame("_start_main", "runner", 0x3000, build_id="cd"),
)
NAMED_FORMS = {
    "mangled tombstone": crash(
        frame("memcpy", "libc.so", 0x1D9A4),
        frame("_ZN2rt6Tensor4copyIfEEvPKT_", offset=0x11A2C),
        frame("_ZN2rt12_GLOBAL__N_13runEi.llvm.1234", offset=0x22B30),
        frame("main", "runner", 0x3C44),
    ),
    "lldb with no modules": crash(
        {"function": "__memcpy_aarch64_simd", "pc": "0x7a0004c9d0"},
        {"function": "void rt::Tensor::copy<float>(float*) [inlined] copy_row(to=0x0)"},
        {"function": "void Tensor::copy<float>(this=0x7ffc, from=<unavailable>)"},
        {"function": "rt::(anonymous namespace)::run(n=3) [opt]"},
        {"function": "main(argc=1, argv=0x7ffd)"},
    ),
    "another build, with no signal and no system frames": {
        "frames": [
            frame("rt::Tensor::copy<float>(float const*)+52", "base.apk", 0x500),
            frame("rt::run(int)", "base.apk", 0x600),
            frame("main", "base.apk", 0x700),
        ]
    },
    "through a handler that aborts": crash(
        frame("abort", "libc.so"),
        frame("on_signal(int)", "runner"),
        frame("__kernel_rt_sigreturn", "[vdso]"),
        *LIVE["frames"],
        signal="SIGABRT",
    ),
}


def physical(report):
    return [f for f in report["frames"] if not f.get("inlined")]


def only(keys, frames):
    return crash(*({key: f[key] for key in keys if key in f} for f in frames))


@pytest.mark.parametrize("form", NAMED_FORMS)
def test_a_live_crash_signs_as_its_text_does(form):
    assert signature(NAMED_FORMS[form]) == signature(LIVE)


def test_a_stripped_crash_signs_by_offsets_whatever_the_tool():
    live = crash(frame("___lldb_unnamed_symbol7", offset=0x10), frame(None, offset=0x2C))
    pasted = crash(
        frame("OrtGetApiBase", "libxnn", 0x10, doubt="nearest export", build_id="ab"),
        frame(None, "libxnn.so.1", 0x2F),
    )
    assert signature(live) == signature(pasted)


def test_aslr_does_not_change_a_stack_of_absolute_addresses():
    def at(base):
        return crash(*({"module": "libx.so", "pc": hex(base + n)} for n in (0x1A2C, 0x2B34)))

    assert signature(at(0x7A00000000)) == signature(at(0x7B12345000)) != signature(at(0x7A00000010))


def test_abort_machinery_is_no_part_of_it():
    own = [frame("load()"), frame("main", "runner")]
    machinery = [
        [],
        [frame("tgkill", "libc.so"), frame("abort", "libc.so"), frame("et_pal_abort")],
        [frame(None, "libc.so.6"), frame(None), frame("__cxa_throw")],
        [frame("__sanitizer::Die()"), frame("__asan_report_load4", "runner")],
    ]
    assert len({signature(crash(*top, *own, signal="SIGABRT")) for top in machinery}) == 1


def test_an_overflow_signs_alike_wherever_it_strikes():
    even, odd = frame("even(int)"), frame("odd(int)")
    one = crash(*[even, odd] * 128)
    assert signature(one) == signature(crash(frame("leaf()"), *[odd, even] * 20))


def test_different_crashes_stay_apart():
    crashes = [
        crash(frame("f")),
        crash(frame("f"), signal="SIGABRT"),
        crash(frame("memcpy", "libc.so"), frame("g", offset=0x10)),
        crash(frame("memcpy", "libc.so"), frame("h", offset=0x20)),
        crash(frame(None, offset=0x2000)),
        crash(frame(None, offset=0x3000)),
        crash(frame(None, "libother.so", 0x3000)),
        crash(process="one"),
        crash(process="two"),
    ]
    assert len(group_crashes(crashes)) == len(crashes)


def test_grouping_joins_forms_with_no_names_to_the_one_that_has_them():
    frames = physical(LIVE)
    bare = only(["module", "module_offset"], frames)
    in_apk = only(["module", "module_offset", "build_id"], frames)
    for each in in_apk["frames"]:
        each["module"] = each["module"].replace("libxnn.so", "base.apk")
    absolute = crash(
        *(
            {"module": f["module"], "pc": hex(0x7A00000000 + int(f["module_offset"], 16) + 4)}
            for f in frames
        )
    )
    crashes = [crash(frame("other")), bare, in_apk, absolute, dict(LIVE)]
    groups = group_crashes(crashes)
    assert [(g["title"], g["count"], g["crashes"]) for g in groups] == [
        ("SIGSEGV in Tensor::copy (libxnn.so)", 4, [1, 2, 3, 4]),
        ("SIGSEGV in other (libxnn.so)", 1, [0]),
    ]
    assert {each["signature"] for each in crashes[1:]} == {signature(LIVE)}


@pytest.mark.parametrize(
    ("count", "runs", "expected"), [(3, 100, (0.03, 0.00623, 0.08518)), (5, 5, (1, 0.47818, 1))]
)
def test_rates_have_the_exact_binomial_interval(count, runs, expected):
    assert (count / runs, *rate_interval(count, runs)) == pytest.approx(expected, abs=1e-5)


def test_the_rate_ruled_out_would_pass_clean_one_time_in_twenty():
    assert (1 - rate_ruled_out(12)) ** 12 == pytest.approx(0.05)
    assert rate_ruled_out(0) == 1


@pytest.mark.parametrize(
    ("mangled", "printed", "parts"),
    [
        ("_ZN2rt4PoolD2Ev", "rt::Pool::~Pool()", "rt Pool ~Pool"),
        (
            "_ZNK2rt3BoxINS_1TEE3getB5cxx11Ev",
            "rt::Box<rt::T>::get[abi:cxx11]() const",
            "rt Box get",
        ),
        ("_ZN2rt3BoxlsEi", "rt::Box::operator<<(int)", "rt Box operator"),
        ("_ZN2rt3BoxILNS_4KindE1EE3getEv", "rt::Box<(rt::Kind)1>::get()", "rt Box get"),
        ("_ZL4stepi.cold", "step(int) [clone .cold]", "step"),
        ("_ZZ4mainENK3$_0clEv", "main::$_0::operator()() const", "main"),
        ("_ZZN1A1fEiENKUlvE_clEv", "A::f(int)::{lambda()#1}::operator()() const", "A f"),
        ("_ZN4scan3run17h5c1e0a775c1e0a77E", "scan::run::h0000000011111111", "scan run"),
    ],
)
def test_mangled_and_printed_names_agree(mangled, printed, parts):
    assert name_parts(mangled) == name_parts(printed) == parts.split()


@pytest.mark.parametrize(
    ("function", "shown"),
    [
        ("rt::Ptr<rt::Net>::operator->() const+12", "rt::Ptr::operator->"),
        ("rt::Kernel::operator()(int) const", "rt::Kernel::operator()"),
        ("rt::Log& rt::operator<<<char>(rt::Log&, char)", "rt::operator<<"),
        ("operator new[](unsigned long)", "operator new[]"),
        ("rt::Box::operator bool() const", "rt::Box::operator bool"),
        ("main::$_0::operator()() const", "main"),
        ("_ZN2rt3BoxlsEi", "rt::Box::operator"),
    ],
)
def test_an_operator_is_shown_with_its_symbol(function, shown):
    assert shown_name(function) == shown


def test_an_operators_symbol_is_in_the_title_but_not_in_the_signature():
    named, mangled = crash(frame("rt::Ptr::operator->()")), crash(frame("_ZN2rt3PtrptEv"))
    assert " in Ptr::operator-> (" in crash_title(named)
    assert signature(named) == signature(mangled)
