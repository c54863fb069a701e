import { down, get, up } from "@monitor/sdk";

/** @param {{ url: string, maxQueue: number }} settings */
export default async ({ url, maxQueue }) => {
  const response = await get(url);
  if (!response.ok) return down(`status ${response.status}`);
  const { queue } = await response.json();
  return queue <= maxQueue ? up(`${queue} jobs wait`) : down(`${queue} jobs wait, which is more than ${maxQueue}`);
};
