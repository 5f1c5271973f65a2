#include "adapters/hosted/router.hpp"

#include "adapters/c/batches.hpp"
#include "adapters/c/calls.hpp"

using namespace whilst;

struct whilst_router {
  hosted::Router router;
  whilst_progress progress{};
  whilst_parcel parcel{};
  std::string bytes{};
};

hosted::Router& c::router_of(whilst_router* router) { return router->router; }

whilst_error* whilst_router_new(const whilst_query* query, size_t key_groups,
                                whilst_router** router) {
  return c::guarded([&] {
    c::given(router, "the place for the router") = nullptr;
    *router = new whilst_router{{c::source_of(query), key_groups}};
  });
}

void whilst_router_free(whilst_router* router) { delete router; }

whilst_error* whilst_router_push(whilst_router* router, size_t input, const whilst_batch* batch) {
  return c::guarded([&] {
    hosted::Router& own = c::given(router, "the router").router;
    for (Entry::Body& body : c::read_batch(own.script(), input, c::given(batch, "the batch")))
      own.push(input, std::move(body));
  });
}

whilst_error* whilst_router_end_input(whilst_router* router, size_t input) {
  return c::guarded([&] { c::given(router, "the router").router.push(input, Entry::End()); });
}

whilst_error* whilst_router_set_share(whilst_router* router, size_t input, size_t share,
                                      size_t shares) {
  return c::guarded(
      [&] { c::given(router, "the router").router.set_share(input, {share, shares}); });
}

whilst_error* whilst_router_read(whilst_router* router, size_t records,
                                 const whilst_progress** progress) {
  return c::guarded([&] {
    whilst_router& own = c::given(router, "the router");
    c::given(progress, "the place for the progress") = &own.progress;
    own.router.read(records);
    own.progress = {own.router.cti(), own.router.records()};
  });
}

whilst_error* whilst_router_take(whilst_router* router, const whilst_parcel** parcel) {
  return c::guarded([&] {
    whilst_router& own = c::given(router, "the router");
    c::given(parcel, "the place for the parcel") = nullptr;
    const std::optional<hosted::Parcel> next = own.router.take();
    if (!next) return;
    own.bytes = next->to_bytes(own.router.groups());
    own.parcel = {next->group, c::bytes_of(own.bytes)};
    *parcel = &own.parcel;
  });
}

whilst_error* whilst_router_save(whilst_router* router, whilst_bytes* state) {
  return c::guarded([&] {
    whilst_router& own = c::given(router, "the router");
    own.bytes = own.router.save();
    c::given(state, "the place for the state") = c::bytes_of(own.bytes);
  });
}

whilst_error* whilst_router_restore(whilst_router* router, whilst_bytes state) {
  return c::guarded([&] { c::given(router, "the router").router.restore(c::view_of(state)); });
}
