// Talking to the server.

export async function request(endpoint, options) {
  let response;
  try {
    response = await fetch(`api/${endpoint}`, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("The server does not answer. Is tokwright serve still running?");
  }
  if (!response.ok) throw new Error((await response.json()).error);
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
  for (let part; !(part = await reader.read()).done; ) {
    const finished = (unfinished + decoder.decode(part.value, { stream: true })).split("\n");
    unfinished = finished.pop();
    for (const line of finished) yield JSON.parse(line);
  }
}

export async function upload(files, pattern) {
  const about = JSON.stringify({ files: files.map((file) => [file.name, file.size]), pattern });
  const options = { method: "POST", body: new Blob(files) };
  return (await request(`upload?${new URLSearchParams({ about })}`, options)).json();
}
