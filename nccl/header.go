package nccl

// This file is what Kiln takes from nccl.h.

// status is an ncclResult_t.
type status uint32

const (
	success    status = 0
	inProgress status = 7
)

// Op is how a reduction combines the ranks' elements.
type Op uint32

// Complex numbers take only Sum and Average.
const (
	Sum     Op = 0
	Product Op = 1
	Max     Op = 2
	Min     Op = 3
	Average Op = 4
)

// dataType is an ncclDataType_t.
type dataType uint32

const (
	typeInt8       dataType = 0
	typeUint8      dataType = 1
	typeInt32      dataType = 2
	typeUint32     dataType = 3
	typeInt64      dataType = 4
	typeUint64     dataType = 5
	typeFloat16    dataType = 6
	typeFloat32    dataType = 7
	typeFloat64    dataType = 8
	typeBFloat16   dataType = 9
	typeFloat8E4M3 dataType = 10
	typeFloat8E5M2 dataType = 11
)

const (
	idBytes     = 128
	configMagic = 0xcafebeef
	// configVersion is the code of the version whose ncclConfig_t is all of config.
	configVersion = 21400
	// oldest is that of the first that lets any thread go on with, or abort, what another has begun without blocking.
	// Earlier ones keep that work's state in the thread that began it.
	oldest = 22700
)

// config is the start of ncclConfig_t. NCCL has defaults for what lies past its size, or came after its version.
type config struct {
	size           uintptr
	magic, version uint32
	blocking       int32
}

// function is one of the library's.
type function int

const (
	getVersion function = iota
	getErrorString
	getLastError
	getUniqueID
	initRank
	getAsyncError
	abort
	destroy
	groupStart
	groupEnd
	allReduce
	broadcast
	allGather
	reduceScatter
	send
	receive
)

var symbols = [...]string{
	getVersion: "ncclGetVersion", getErrorString: "ncclGetErrorString", getLastError: "ncclGetLastError", getUniqueID: "ncclGetUniqueId",
	initRank: "ncclCommInitRankConfig", getAsyncError: "ncclCommGetAsyncError", abort: "ncclCommAbort", destroy: "ncclCommDestroy",
	groupStart: "ncclGroupStart", groupEnd: "ncclGroupEnd",
	allReduce: "ncclAllReduce", broadcast: "ncclBroadcast", allGather: "ncclAllGather", reduceScatter: "ncclReduceScatter",
	send: "ncclSend", receive: "ncclRecv",
}
