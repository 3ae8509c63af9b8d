"""Write the runtime stand-in's exports from NVIDIA's headers: generate.py FOLDER < preprocessed headers"""

import re
import sys
from pathlib import Path

HERE = Path(__file__).parent
NEEDS_NOTHING = {"cudaGetLastError", "cudaPeekAtLastError", "cudaRuntimeGetVersion", "cudaDriverGetVersion"}
NEEDS_ONLY_DRIVER = {
    "cudaDeviceCanAccessPeer",
    "cudaDeviceGetAttribute",
    "cudaDeviceGetPCIBusId",
    "cudaGetDevice",
    "cudaGetDeviceCount",
    "cudaGetDeviceProperties",
    "cudaGetDeviceProperties_v2",
    "cudaGetDriverEntryPoint",
    "cudaGetDriverEntryPointByVersion",
    "cudaPointerGetAttributes",
    "cudaSetDevice",
    "cudaThreadExchangeStreamCaptureMode",
}

EXPORT = """
EXPORTED cudaError_t {export}({parameters})
{{
    static const struct runtime_entry entry = {{"{export}", {callback_id}, RUNTIME_NEEDS_{need}, {per_thread}}};
    struct {{ {fields} }} parameters = {{{arguments}}};
    struct runtime_call call;
    cudaError_t result = runtime_enter(&call, &entry, &parameters, {kernel});
    return runtime_exit(&call, result ? result : {target}({arguments}));
}}
"""
UNIMPLEMENTED = """
EXPORTED cudaError_t {export}({parameters})
{{
    client_unimplemented("{export}");
}}
"""


def callback_ids(headers):
    """The newest CUPTI callback id of each export, the _ptsz and _ptds ones included."""
    found = re.findall(r"CUPTI_RUNTIME_TRACE_CBID_(\w+?)(?:_v[2-9])?(_ptsz|_ptds)?_v(\d{4,})\s*=\s*(\d+)", headers)
    return {name + suffix: number for name, suffix, _, number in sorted(found, key=lambda row: int(row[2]))}


def targets():
    """The C expression that does each implemented function's work."""
    rows = [line.split() for line in (HERE / "forwards.txt").read_text().splitlines() if not line.startswith("#")]
    found = {
        name: f'CLIENT_LOOK_UP(__typeof__({name}) *, client_proc_address, "{driver}", CUDART_VERSION)'
        for name, driver in rows
    }
    for source in HERE.glob("*.c"):
        for name in re.findall(r"^cudaError_t runtime_(cuda\w+)\(", source.read_text(), re.M):
            found[name] = f"runtime_{name}"
    # CUDA 12's header renames these, and with them the function that implements one.
    found["cudaGetDeviceProperties_v2"] = "runtime_cudaGetDeviceProperties_v2"
    found["cudaStreamGetCaptureInfo_v2"] = found["cudaStreamGetCaptureInfo"]
    return found


def export_text(name, export, parameters, target, callback_id):
    declarations = [] if parameters == "void" else [part.strip() for part in parameters.split(",")]
    need = "NOTHING" if name in NEEDS_NOTHING else "DRIVER" if name in NEEDS_ONLY_DRIVER else "CONTEXT"
    return (EXPORT if target else UNIMPLEMENTED).format(
        export=export,
        parameters=parameters,
        callback_id=callback_id,
        need=need,
        per_thread="false" if export == name else "true",
        fields=" ".join(declaration + ";" for declaration in declarations),
        arguments=", ".join(re.findall(r"\w+", declaration)[-1] for declaration in declarations),
        kernel="func" if re.fullmatch(r"cudaLaunch\w*Kernel\w*", name) else "NULL",
        target=target,
    )


def main():
    headers = " ".join(sys.stdin.read().split())
    ids, implemented = callback_ids(headers), targets()
    header, source = [], ['#include "tests/sim/runtime/runtime.h"\n']
    for name, parameters in dict(re.findall(r"cudaError_t (cuda\w+) ?\(([^;]*)\);", headers)).items():
        if implemented.get(name, "").startswith("runtime_"):
            header.append(f"cudaError_t runtime_{name}({parameters});\n")
        for export in [name] + [name + suffix for suffix in ("_ptsz", "_ptds") if name + suffix in ids]:
            if export != name:
                header.append(f"EXPORTED cudaError_t {export}({parameters});\n")
            source.append(export_text(name, export, parameters.strip(), implemented.get(name), ids.get(export, 0)))
    folder = Path(sys.argv[1])
    (folder / "cudart.h").write_text("".join(header))
    (folder / "cudart.c").write_text("".join(source))


if __name__ == "__main__":
    main()
