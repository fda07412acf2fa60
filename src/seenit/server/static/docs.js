import { storedToken } from "./lib/token.js";

/** Trying a request works with the page's session, as well as with a key given under "Authorize". */
function withSession(request) {
  const url = new URL(request.url, document.baseURI);
  if (storedToken() && !request.headers.Authorization) {
    url.searchParams.set("session", storedToken());
    request.url = url.href;
  }
  return request;
}

// Swagger UI offers a file chooser for any field with a media type, but those that hold JSON are typed.
const asText = (key, value) =>
  key === "contentMediaType" && value === "application/json" ? undefined : value;
const spec = JSON.parse(await (await fetch("openapi.json")).text(), asText);

SwaggerUIBundle({
  spec,
  dom_id: "#api",
  validatorUrl: null,
  tryItOutEnabled: true,
  deepLinking: true,
  requestInterceptor: withSession,
  showMutatedRequest: false,
});
