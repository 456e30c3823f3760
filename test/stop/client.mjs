// How the factory and the MCP server talk to the controller.
import { request } from 'node:http';
import { text } from 'node:stream/consumers';

export async function send(command, body = {}) {
  const response = await new Promise((resolve, reject) => {
    request(`${process.env.ROBOT_URL}/${command}`, { method: 'POST', agent: false }, resolve)
      .on('error', reject)
      .end(JSON.stringify(body));
  });
  const answer = await text(response);
  if (response.statusCode !== 200) throw new Error(answer);
  return JSON.parse(answer);
}

export const DRIVE = { type: 'object', properties: { speed_m_s: { type: 'number' }, seconds: { type: 'number' } } };
