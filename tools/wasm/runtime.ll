; numba's runtime for one thread of WebAssembly: an allocator, and counted references.

; Blocks come in four sizes for each power of two, and a freed block waits in the list of its size.
; The 16 bytes before a block hold the number of that list and, while it is free, the next in it.
@free_lists = internal global [128 x ptr] zeroinitializer
@top = internal global i32 0
@__heap_base = external global i8

declare i32 @llvm.ctlz.i32(i32, i1)
declare i32 @llvm.wasm.memory.size.i32(i32)
declare i32 @llvm.wasm.memory.grow.i32(i32, i32)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.trap()

define ptr @NRT_Allocate(i64 %asked) noinline {
  %huge = icmp ugt i64 %asked, 1073741824
  br i1 %huge, label %fail, label %sort
sort:
  %short = trunc i64 %asked to i32
  %last = add i32 %short, 79
  %zeros = call i32 @llvm.ctlz.i32(i32 %last, i1 true)
  %shift = sub i32 29, %zeros
  %lead = lshr i32 %last, %shift
  %octave = shl i32 %shift, 2
  %class = add i32 %octave, %lead
  %list = getelementptr ptr, ptr @free_lists, i32 %class
  %first = load ptr, ptr %list
  %none = icmp eq ptr %first, null
  br i1 %none, label %carve, label %reuse
reuse:
  %link = getelementptr i8, ptr %first, i32 -12
  %next = load ptr, ptr %link
  store ptr %next, ptr %list
  ret ptr %first
carve:
  %units = add i32 %lead, 1
  %size = shl i32 %units, %shift
  %used = load i32, ptr @top
  %start = add i32 %used, ptrtoint (ptr @__heap_base to i32)
  %end = add i32 %start, %size
  %needed = lshr i32 %end, 16
  %pages = call i32 @llvm.wasm.memory.size.i32(i32 0)
  %fits = icmp ult i32 %needed, %pages
  br i1 %fits, label %done, label %grow
grow:
  %lacking = sub i32 %needed, %pages
  %more = add i32 %lacking, 16
  %before = call i32 @llvm.wasm.memory.grow.i32(i32 0, i32 %more)
  %refused = icmp eq i32 %before, -1
  br i1 %refused, label %fail, label %done
done:
  %now = add i32 %used, %size
  store i32 %now, ptr @top
  %header = inttoptr i32 %start to ptr
  store i32 %class, ptr %header
  %block = getelementptr i8, ptr %header, i32 16
  ret ptr %block
fail:
  call void @llvm.trap()
  unreachable
}

define void @NRT_Free(ptr %block) noinline {
  %header = getelementptr i8, ptr %block, i32 -16
  %class = load i32, ptr %header
  %list = getelementptr ptr, ptr @free_lists, i32 %class
  %first = load ptr, ptr %list
  %link = getelementptr i8, ptr %block, i32 -12
  store ptr %first, ptr %link
  store ptr %block, ptr %list
  ret void
}

; References, data, its size and a destructor. The data follows at once, unless it is a list's, which grows.
%MemInfo = type { i32, ptr, i32, ptr }

define ptr @NRT_MemInfo_alloc_dtor(i64 %size, ptr %destructor) noinline {
  %whole = add i64 %size, 16
  %info = call ptr @NRT_Allocate(i64 %whole)
  %data = getelementptr i8, ptr %info, i32 16
  %short = trunc i64 %size to i32
  %1 = insertvalue %MemInfo { i32 1, ptr null, i32 0, ptr null }, ptr %data, 1
  %2 = insertvalue %MemInfo %1, i32 %short, 2
  %3 = insertvalue %MemInfo %2, ptr %destructor, 3
  store %MemInfo %3, ptr %info
  ret ptr %info
}

define ptr @NRT_MemInfo_alloc(i64 %size) {
  %info = call ptr @NRT_MemInfo_alloc_dtor(i64 %size, ptr null)
  ret ptr %info
}

define ptr @NRT_MemInfo_alloc_aligned(i64 %size, i32 %alignment) {
  %info = call ptr @NRT_MemInfo_alloc_dtor(i64 %size, ptr null)
  ret ptr %info
}

define ptr @NRT_MemInfo_new_varsize_dtor(i64 %size, ptr %destructor) noinline {
  %info = call ptr @NRT_MemInfo_alloc_dtor(i64 0, ptr %destructor)
  call ptr @NRT_MemInfo_varsize_alloc(ptr %info, i64 %size)
  ret ptr %info
}

define ptr @NRT_MemInfo_varsize_alloc(ptr %info, i64 %size) {
  %data = call ptr @NRT_Allocate(i64 %size)
  %short = trunc i64 %size to i32
  %data_at = getelementptr %MemInfo, ptr %info, i32 0, i32 1
  %size_at = getelementptr %MemInfo, ptr %info, i32 0, i32 2
  store ptr %data, ptr %data_at
  store i32 %short, ptr %size_at
  ret ptr %data
}

define ptr @NRT_MemInfo_varsize_realloc(ptr %info, i64 %size) noinline {
  %old = call ptr @NRT_MemInfo_data_fast(ptr %info)
  %old_size = call i64 @size_of(ptr %info)
  %new = call ptr @NRT_MemInfo_varsize_alloc(ptr %info, i64 %size)
  %grows = icmp ugt i64 %size, %old_size
  %kept = select i1 %grows, i64 %old_size, i64 %size
  %short = trunc i64 %kept to i32
  call void @llvm.memcpy.p0.p0.i32(ptr %new, ptr %old, i32 %short, i1 false)
  call void @NRT_Free(ptr %old)
  ret ptr %new
}

define ptr @NRT_MemInfo_data_fast(ptr %info) {
  %at = getelementptr %MemInfo, ptr %info, i32 0, i32 1
  %data = load ptr, ptr %at
  ret ptr %data
}

define i64 @size_of(ptr %info) {
  %at = getelementptr %MemInfo, ptr %info, i32 0, i32 2
  %size = load i32, ptr %at
  %long = zext i32 %size to i64
  ret i64 %long
}

define void @NRT_incref(ptr %info) noinline {
  %none = icmp eq ptr %info, null
  br i1 %none, label %done, label %count
count:
  %before = load i32, ptr %info
  %after = add i32 %before, 1
  store i32 %after, ptr %info
  br label %done
done:
  ret void
}

define void @NRT_decref(ptr %info) noinline {
  %none = icmp eq ptr %info, null
  br i1 %none, label %done, label %count
count:
  %before = load i32, ptr %info
  %after = sub i32 %before, 1
  store i32 %after, ptr %info
  %last = icmp eq i32 %after, 0
  br i1 %last, label %destroy, label %done
destroy:
  %data = call ptr @NRT_MemInfo_data_fast(ptr %info)
  %at = getelementptr %MemInfo, ptr %info, i32 0, i32 3
  %destructor = load ptr, ptr %at
  %plain = icmp eq ptr %destructor, null
  br i1 %plain, label %free, label %kind
kind:
  %follows = getelementptr i8, ptr %info, i32 16
  %is_object = icmp eq ptr %data, %follows
  br i1 %is_object, label %object, label %list
object:
  call void %destructor(ptr %data, i64 0, ptr null)
  br label %free
list:
  call void %destructor(ptr %data)
  call void @NRT_Free(ptr %data)
  br label %free
free:
  call void @NRT_Free(ptr %info)
  br label %done
done:
  ret void
}

; numba multiplies out an array's size with this in place of LLVM's check, which needs 128 bits.
; `NRT_Allocate` refuses any size that could have overflowed.
define { i64, i1 } @multiply_sizes(i64 %a, i64 %b) {
  %product = mul i64 %a, %b
  %result = insertvalue { i64, i1 } zeroinitializer, i64 %product, 0
  ret { i64, i1 } %result
}

; Only arrays in C's order are reshaped.
define i32 @numba_attempt_nocopy_reshape(
    i64 %rank, ptr %shape, ptr %strides, i64 %new_rank, ptr %new_shape, ptr %new_strides, i64 %item, i32 %fortran
) alwaysinline {
start:
  br label %test
test:
  %left = phi i64 [ %new_rank, %start ], [ %axis, %step ]
  %stride = phi i64 [ %item, %start ], [ %wider, %step ]
  %more = icmp sgt i64 %left, 0
  br i1 %more, label %step, label %done
step:
  %axis = sub i64 %left, 1
  %stride_at = getelementptr i64, ptr %new_strides, i64 %axis
  store i64 %stride, ptr %stride_at
  %length_at = getelementptr i64, ptr %new_shape, i64 %axis
  %length = load i64, ptr %length_at
  %wider = mul i64 %stride, %length
  br label %test
done:
  %fits = xor i32 %fortran, 1
  ret i32 %fits
}

define void @NRT_MemInfo_varsize_free(ptr %info, ptr %data) {
  call void @NRT_Free(ptr %data)
  ret void
}

define void @PyErr_SetString(ptr %kind, ptr %message) {
  call void @llvm.trap()
  unreachable
}
