#include "adapters/net/http_client.hpp"

#include <curl/curl.h>
#include <dlfcn.h>

#include <array>
#include <whilst/error.hpp>

namespace whilst::net {
namespace {

constexpr int kPollMilliseconds = 20;
/// A server that turns a long body away may hang up before its answer can be read, so it is asked
/// first.
constexpr std::size_t kLongBodyBytes = std::size_t{32} * 1024;
constexpr long kMillisecondsToWaitForContinue = 250;
constexpr std::size_t kMostAnswerBytes = std::size_t{64} * 1024;

template <class Function>
Function* load(const char* name) {
  static void* const library = ::dlopen("libcurl.so.4", RTLD_NOW);
  void* found = library == nullptr ? nullptr : ::dlsym(library, name);
  if (found == nullptr) throw RunError("calling a URL needs libcurl; install the package libcurl4");
  return reinterpret_cast<Function*>(found);
}

/// libcurl brings in some twenty other libraries. Linked to the program, they would add 8 ms and
/// 5 MiB to every run, so it is loaded for the first webhook.
struct Curl {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name of a member.
#define WHILST_LOAD(name) decltype(&curl_##name) name = load<decltype(curl_##name)>("curl_" #name)
  WHILST_LOAD(easy_cleanup);
  WHILST_LOAD(easy_getinfo);
  WHILST_LOAD(easy_init);
  WHILST_LOAD(easy_setopt);
  WHILST_LOAD(easy_strerror);
  WHILST_LOAD(multi_add_handle);
  WHILST_LOAD(multi_cleanup);
  WHILST_LOAD(multi_info_read);
  WHILST_LOAD(multi_init);
  WHILST_LOAD(multi_perform);
  WHILST_LOAD(multi_poll);
  WHILST_LOAD(multi_remove_handle);
  WHILST_LOAD(slist_append);
  WHILST_LOAD(slist_free_all);
#undef WHILST_LOAD
};

const Curl& libcurl() {
  static const Curl functions;
  return functions;
}

using HeaderList = std::unique_ptr<curl_slist, decltype(Curl::slist_free_all)>;

HeaderList header_list(const HttpClient::Headers& headers) {
  curl_slist* list = nullptr;
  for (const auto& [name, value] : headers)
    list =
        libcurl().slist_append(list, (value.empty() ? name + ';' : name + ": " += value).c_str());
  return {list, libcurl().slist_free_all};
}

struct Body {
  std::size_t most_bytes;
  std::string text{};
};

/// Ends the transfer once the answer is too long.
std::size_t keep_answer(char* bytes, std::size_t /*one*/, std::size_t count, void* kept) {
  Body& body = *static_cast<Body*>(kept);
  return body.text.append(bytes, count).size() < body.most_bytes ? count : 0;
}

}  // namespace

struct HttpClient::Handles {
  std::array<char, CURL_ERROR_SIZE> error{};
  std::unique_ptr<CURL, decltype(Curl::easy_cleanup)> easy{libcurl().easy_init(),
                                                           libcurl().easy_cleanup};
  std::unique_ptr<CURLM, decltype(Curl::multi_cleanup)> multi{libcurl().multi_init(),
                                                              libcurl().multi_cleanup};

  template <class Value>
  void set(CURLoption option, Value value) const {
    libcurl().easy_setopt(easy.get(), option, value);
  }

  template <class Value>
  Value get(CURLINFO info) const {
    Value value{};
    libcurl().easy_getinfo(easy.get(), info, &value);
    return value;
  }

  std::optional<HttpAnswer> failure(std::optional<CURLcode> result) const {
    if (!result) return std::nullopt;
    return HttpAnswer{.text = error[0] != 0 ? error.data() : libcurl().easy_strerror(*result)};
  }

  /// Nothing if it was given up.
  std::optional<CURLcode> perform(const std::function<bool()>& gives_up) const {
    libcurl().multi_add_handle(multi.get(), easy.get());
    int count = 0;
    while (libcurl().multi_perform(multi.get(), &count) == CURLM_OK && count > 0 && !gives_up())
      libcurl().multi_poll(multi.get(), nullptr, 0, kPollMilliseconds, nullptr);
    const CURLMsg* end = libcurl().multi_info_read(multi.get(), &count);
    const auto result = end == nullptr ? std::nullopt : std::optional(end->data.result);
    libcurl().multi_remove_handle(multi.get(), easy.get());
    return result;
  }
};

HttpClient::HttpClient(const Address& url, const std::optional<std::string>& authorities_file)
    : handles_(std::make_unique<Handles>()) {
  Handles& curl = *handles_;
  curl.set(CURLOPT_URL, (url.text() + url.path).c_str());
  curl.set(CURLOPT_PATH_AS_IS, 1L);
  curl.set(CURLOPT_NOSIGNAL, 1L);
  curl.set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  curl.set(CURLOPT_EXPECT_100_TIMEOUT_MS, kMillisecondsToWaitForContinue);
  curl.set(CURLOPT_ERRORBUFFER, curl.error.data());
  curl.set(CURLOPT_WRITEFUNCTION, keep_answer);
  // A site's `http_proxy` is not meant for a receiver on this machine.
  if (url.is_local() && !url.is_encrypted()) curl.set(CURLOPT_PROXY, "");
  if (!authorities_file) return;
  curl.set(CURLOPT_CAINFO, authorities_file->c_str());
  curl.set(CURLOPT_CAPATH, nullptr);
  curl.set(CURLOPT_CA_CACHE_TIMEOUT, 0L);
}

HttpClient::~HttpClient() = default;

std::optional<HttpAnswer> HttpClient::post(Headers headers, std::string_view body,
                                           const std::function<bool()>& gives_up) {
  if (body.size() > kLongBodyBytes) headers.emplace_back("Expect", "100-continue");
  const HeaderList list = header_list(headers);
  Body reply{kMostAnswerBytes};
  const Handles& curl = *handles_;
  curl.set(CURLOPT_HTTPHEADER, list.get());
  curl.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl.set(CURLOPT_POSTFIELDS, body.data());
  curl.set(CURLOPT_WRITEDATA, &reply);
  const std::optional<CURLcode> result = curl.perform(gives_up);

  // A status counts, whatever became of the body. One in the 100s is only interim.
  if (const auto status = curl.get<long>(CURLINFO_RESPONSE_CODE); status >= 200) {
    return HttpAnswer{static_cast<int>(status), std::move(reply.text),
                      std::chrono::seconds(curl.get<curl_off_t>(CURLINFO_RETRY_AFTER))};
  }
  return curl.failure(result);
}

std::optional<HttpAnswer> HttpClient::get(const Headers& headers, std::size_t most_bytes,
                                          const std::function<bool()>& gives_up) {
  const HeaderList list = header_list(headers);
  Body reply{most_bytes};
  const Handles& curl = *handles_;
  curl.set(CURLOPT_HTTPHEADER, list.get());
  curl.set(CURLOPT_HTTPGET, 1L);
  curl.set(CURLOPT_ACCEPT_ENCODING, "gzip");
  curl.set(CURLOPT_WRITEDATA, &reply);
  const std::optional<CURLcode> result = curl.perform(gives_up);
  if (reply.text.size() >= most_bytes) return HttpAnswer{.text = "its answer is too long"};
  if (result != CURLE_OK) return curl.failure(result);
  return HttpAnswer{static_cast<int>(curl.get<long>(CURLINFO_RESPONSE_CODE)),
                    std::move(reply.text)};
}

}  // namespace whilst::net
