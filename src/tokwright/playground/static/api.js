// Talking to the server.

/** An error has the server's `message`, `detail` and `kind`. */
const failure = (refusal) => Object.assign(new Error(), refusal);
const NO_ANSWER = { message: "The server does not answer. Has it been stopped?", kind: "NoAnswer" };

function unanswered(error) {
  throw error.name === "AbortError" ? error : failure(NO_ANSWER);
}

export async function request(endpoint, options) {
  const response = await fetch(`api/${endpoint}`, options).catch(unanswered);
  if (!response.ok) throw failure((await response.json().catch(unanswered)).error);
  return response;
}

export const post = (endpoint, question, signal) =>
  request(endpoint, { method: "POST", body: JSON.stringify(question), signal });

export const ask = async (endpoint, question) => (await post(endpoint, question)).json();

/** Each line of a reply, parsed as it arrives. */
export async function* lines(response) {
  const reader = response.body.getReader();
  const decoder = new TextDecoder();
  let unfinished = "";
  for (let part; !(part = await reader.read().catch(unanswered)).done; ) {
    const finished = (unfinished + decoder.decode(part.value, { stream: true })).split("\n");
    unfinished = finished.pop();
    for (const line of finished) yield JSON.parse(line);
  }
}

export async function upload(about, contents) {
  const query = new URLSearchParams({ about: JSON.stringify(about) });
  return (await request(`upload?${query}`, { method: "POST", body: new Blob(contents) })).json();
}
