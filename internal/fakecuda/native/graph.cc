// Graphs, which run what a stream has captured in that order, whatever their branches.
#include <algorithm>

#include "state.h"

static Ref<Stream> capturing(CUstream handle) {
  auto stream = g.streams.get(handle);
  return stream && stream->capture ? stream : nullptr;
}

void addNode(Graph &graph, std::vector<Operation> operations) {
  auto node = std::make_shared<Node>(Node{std::move(operations)});
  graph.nodes.push_back(node);
  graph.handles.push_back(g.nodes.add<CUgraphNode>(node));
}

static std::vector<Operation> operationsOf(const Graph &graph) {
  std::vector<Operation> all;
  for (auto &node : graph.nodes) all.insert(all.end(), node->operations.begin(), node->operations.end());
  return all;
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  ENTER();
  Ref<Stream> stream;
  TRY(currentStream(handle, stream, __func__));
  // The other modes tie a capture to its thread, and make other threads' calls fail.
  REQUIRE(mode == CU_STREAM_CAPTURE_MODE_RELAXED && !stream->blocking && g.streams.get(handle), NOT_SUPPORTED);
  REQUIRE(!stream->capture, ILLEGAL_STATE);
  stream->capture = std::make_shared<Graph>();
  stream->captureHandle = g.graphs.add<CUgraph>(stream->capture);
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph) {
  ENTER();
  auto stream = capturing(handle);
  REQUIRE(stream, ILLEGAL_STATE);
  stream->capture = nullptr;
  *graph = stream->captureHandle;
  return CUDA_SUCCESS;
}

#undef cuStreamGetCaptureInfo
#undef cuStreamUpdateCaptureDependencies

EXPORT CUresult cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *, CUgraph *graph, const CUgraphNode **last, size_t *count) {
  ENTER();
  auto stream = capturing(handle);
  REQUIRE(stream, NOT_SUPPORTED);
  auto &handles = stream->capture->handles;
  *status = CU_STREAM_CAPTURE_STATUS_ACTIVE, *graph = stream->captureHandle;
  *count = !handles.empty(), *last = handles.empty() ? nullptr : &handles.back();
  return CUDA_SUCCESS;
}

EXPORT CUresult cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode *nodes, size_t count, unsigned flags) {
  ENTER();
  auto stream = capturing(handle);
  REQUIRE(stream, ILLEGAL_STATE);
  REQUIRE(flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES && count > 0, NOT_SUPPORTED);
  auto &handles = stream->capture->handles;
  for (size_t i = 0; i < count; i++) REQUIRE(std::count(handles.begin(), handles.end(), nodes[i]), INVALID_VALUE);
  return CUDA_SUCCESS;
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph handle, const CUgraphNode *after, size_t count, CUgraph childHandle) {
  ENTER();
  auto graph = g.graphs.get(handle), child = g.graphs.get(childHandle);
  REQUIRE(graph && child, INVALID_VALUE);
  REQUIRE(graph->handles.empty() ? count == 0 : count == 1 && after[0] == graph->handles.back(), NOT_SUPPORTED);
  addNode(*graph, operationsOf(*child));
  graph->nodes.back()->child = true;
  *node = graph->handles.back();
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph handle) {
  ENTER();
  auto graph = g.graphs.get(handle);
  REQUIRE(graph, INVALID_VALUE);
  for (auto node : graph->handles) g.nodes.erase(uintptr_t(node));
  g.graphs.erase(uintptr_t(handle));
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *result, CUgraph handle, unsigned long long flags) {
  ENTER();
  CUcontext context;
  TRY(healthy(context, __func__));
  auto graph = g.graphs.get(handle);
  REQUIRE(graph && flags == 0, INVALID_VALUE);
  auto exec = std::make_shared<Graph>(*graph);
  for (auto &node : exec->nodes) node = std::make_shared<Node>(*node);
  *result = g.execs.add<CUgraphExec>(exec);
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec handle) {
  ENTER();
  auto exec = g.execs.get(handle);
  REQUIRE(exec, INVALID_VALUE);
  // CUDA allows that, but not every HIP does.
  REQUIRE(exec->launched.reached(), NOT_SUPPORTED);
  g.execs.erase(uintptr_t(handle));
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream streamHandle) {
  ENTER();
  Ref<Stream> stream;
  TRY(currentStream(streamHandle, stream, __func__));
  auto exec = g.execs.get(handle);
  REQUIRE(exec, INVALID_VALUE);
  exec->launched = enqueue(stream, {{exec->launched}, [all = operationsOf(*exec)](Lock &lock) {
    for (auto &operation : all) operation.run(lock);
  }});
  return CUDA_SUCCESS;
}

// cloneOf needs the node's own graph to be alive, as the driver does.
static Ref<Node> cloneOf(CUgraphExec handle, CUgraphNode node) {
  auto exec = g.execs.get(handle);
  for (size_t i = 0; exec && g.nodes.get(node) && i < exec->nodes.size(); i++)
    if (exec->handles[i] == node) return exec->nodes[i];
  return nullptr;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS *params) {
  ENTER();
  auto node = g.nodes.get(handle);
  REQUIRE(node && node->relaunch, INVALID_VALUE);
  *params = node->params;
  return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode handle, const CUDA_KERNEL_NODE_PARAMS *params) {
  ENTER();
  auto node = cloneOf(exec, handle);
  REQUIRE(node && node->relaunch && params->kernelParams, INVALID_VALUE);
  REQUIRE(params->func == node->params.func && params->gridDimX == node->params.gridDimX && !params->extra, NOT_SUPPORTED);
  node->operations = {node->relaunch(params->kernelParams)};
  return CUDA_SUCCESS;
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode handle, CUgraph childHandle) {
  ENTER();
  auto node = cloneOf(exec, handle);
  auto child = g.graphs.get(childHandle);
  REQUIRE(node && node->child && child, INVALID_VALUE);
  if (child->nodes.size() != node->operations.size()) return CUDA_ERROR_INVALID_VALUE;
  node->operations = operationsOf(*child);
  return CUDA_SUCCESS;
}
