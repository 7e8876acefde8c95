import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** The processes that work in a folder, with their resident memory and open files. Linux only. */
export function processesIn(folder) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      if (!/^\d+$/.test(pid) || !`${readlinkSync(`/proc/${pid}/cwd`)}/`.startsWith(`${folder}/`)) return [];
      const megabytes = Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
      return { pid: Number(pid), megabytes, files: readdirSync(`/proc/${pid}/fd`).length };
    } catch {
      return [];
    }
  });
}
