import { storedToken } from "./lib/token.js";

/** Trying a request works with the page's session, as well as with a key given under "Authorize". */
function withSession(request) {
  const url = new URL(request.url, document.baseURI);
  if (storedToken() && !request.loadSpec && !request.headers.Authorization) {
    url.searchParams.set("session", storedToken());
    request.url = url.href;
  }
  return request;
}

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#api",
  validatorUrl: null,
  tryItOutEnabled: true,
  deepLinking: true,
  requestInterceptor: withSession,
  showMutatedRequest: false,
});
