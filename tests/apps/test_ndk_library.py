"""A real libexecutorch.so from the NDK, in a target that does not run: it needs bionic."""

import re

from remote.symbols.index import SymbolIndex
from tests.symbols.samples import llvm, packed

PROBES = {"xnn_create_softmax_nc_f32", "xnn_initialize", "Method::execute", "Method::init"}


def test_it_is_matched_by_build_id_and_resolves_its_probes(runtimes, dbgctl, lldb, tmp_path):
    real = runtimes.android_executorch()
    build_id = re.search(r"Build ID: (\w+)", llvm("readelf", "--notes", real))[1]
    aar = packed(tmp_path / "runtime.aar", {"jni/arm64-v8a/librenamed.so": real})
    found = SymbolIndex([aar]).by_build_id(build_id)
    loader = dbgctl("script-path").stdout.strip()
    session = lldb([f"command script import {loader}", f"target create {found.path}", "dbg probes"])
    assert set(re.findall(r"^(\S+) +armed ", session.stdout, re.MULTILINE)) >= PROBES, str(session)
    assert re.search(r"QnnGraph::\S+ +unresolved", session.stdout), "this build has no QNN backend"
