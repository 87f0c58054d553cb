"""Makes the small arrays of a line such as `np.where(at == goal, 10.0, -1.0)` nearly free.

numba allocates them in C, and counts their references atomically. No array made inside a call is
seen by another thread, so these plain versions do as well, and LLVM can see through them.
Without this, a step of `examples/corridor.py` takes five times as long.
"""

import re
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary

from forager_abm.jit.libraries import optimise

# The struct is numba's MemInfo: references, destructor, its argument, data, size, allocator.
RUNTIME = """
%MemInfo = type {i64, ptr, ptr, ptr, i64, ptr}

declare noalias ptr @NRT_Allocate(i64) nounwind willreturn memory(inaccessiblemem: readwrite)
    allockind("alloc,uninitialized") allocsize(0) "alloc-family"="nrt"
declare void @NRT_Free(ptr allocptr) nounwind willreturn
    memory(argmem: readwrite, inaccessiblemem: readwrite) allockind("free") "alloc-family"="nrt"

define internal ptr @plain_MemInfo_alloc_aligned(i64 %size, i32 %alignment) alwaysinline {
  %whole = add i64 %size, 48
  %info = call ptr @NRT_Allocate(i64 %whole)
  %failed = icmp eq ptr %info, null
  br i1 %failed, label %done, label %fill
fill:
  %data = getelementptr inbounds i8, ptr %info, i64 48
  %counted = insertvalue %MemInfo zeroinitializer, i64 1, 0
  %pointing = insertvalue %MemInfo %counted, ptr %data, 3
  %sized = insertvalue %MemInfo %pointing, i64 %size, 4
  store %MemInfo %sized, ptr %info
  br label %done
done:
  ret ptr %info
}

define internal void @plain_incref(ptr %info) alwaysinline {
  %unowned = icmp eq ptr %info, null
  br i1 %unowned, label %done, label %count
count:
  %before = load i64, ptr %info
  %after = add i64 %before, 1
  store i64 %after, ptr %info
  br label %done
done:
  ret void
}

define internal void @plain_decref(ptr %info) alwaysinline {
  %unowned = icmp eq ptr %info, null
  br i1 %unowned, label %done, label %count
count:
  %before = load i64, ptr %info
  %after = sub i64 %before, 1
  store i64 %after, ptr %info
  %is_last = icmp eq i64 %after, 0
  br i1 %is_last, label %release, label %done
release:
  %place = getelementptr inbounds i8, ptr %info, i64 8
  %destructor = load ptr, ptr %place
  %is_plain = icmp eq ptr %destructor, null
  br i1 %is_plain, label %free, label %destroy
free:
  call void @NRT_Free(ptr %info)
  br label %done
destroy:
  call void @NRT_MemInfo_call_dtor(ptr %info)
  br label %done
done:
  ret void
}
"""


def with_plain_temporaries(code: str) -> str:
    if "@NRT_MemInfo_alloc_aligned(" not in code or "@NRT_MemInfo_call_dtor(" not in code:
        return code
    code = re.sub(r"(call .*)@NRT_(MemInfo_alloc_aligned|incref|decref)\(", r"\1@plain_\2(", code)
    return re.sub(r"^declare .*@NRT_(Allocate|Free)\(.*$", "", code, flags=re.MULTILINE) + RUNTIME


class EntryLibrary(JITCodeLibrary):
    """The machine code that Python calls."""

    _final_module: Any

    def _optimize_final_module(self) -> None:
        optimise(self)
        code = str(self._final_module)
        if (plain := with_plain_temporaries(code)) is not code:
            name, self._final_module = self._final_module.name, llvm.parse_assembly(plain)
            self._final_module.name = name
            optimise(self)
