// The page's half of a session. Unlike the cookie, which is the other half, no other port can read it.

const NAME = `seenit-session ${new URL(".", document.baseURI).pathname}`;

export function storedToken() {
  try {
    return localStorage.getItem(NAME);
  } catch {
    return null; // the browser blocks site data, which a server without keys does not need
  }
}

export function storeToken(token) {
  if (token) localStorage.setItem(NAME, token);
  else if (storedToken()) localStorage.removeItem(NAME);
}

/** Call `act` when another tab signs in or out. */
export const onTokenChange = (act) => addEventListener("storage", ({ key }) => key === NAME && act());
