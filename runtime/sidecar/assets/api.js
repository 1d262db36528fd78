// The administrator's API. The token lasts as long as the tab, and leaves it only in a header.

export class SignedOutError extends Error {}

export const person = () => sessionStorage.getItem("person");

export function signIn(name, token) {
  sessionStorage.setItem("person", name.trim());
  sessionStorage.setItem("token", token.trim());
}

export const signOut = () => sessionStorage.clear();

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);

export const post = (path, body) => request(path, { method: "POST", body: JSON.stringify(body) });

async function request(path, options) {
  const token = sessionStorage.getItem("token");
  if (!token) throw new SignedOutError();
  const headers = { Authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}`, "Content-Type": "application/json" };
  const response = await fetch(`v1/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The sidecar does not answer. Trying again…");
  });
  if (response.status === 401) throw new SignedOutError("That is not the administrator's token.");
  const answer = JSON.parse(await response.text(), keepDigits);
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// A budget can have more digits than a JavaScript number.
const keepDigits = (_, value, context) =>
  typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value;
