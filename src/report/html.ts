import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { assetPath } from '../assets.ts';
import { readText } from '../text.ts';
import type { ReportData } from './data.ts';

/**
 * The page, its code and its data as one file. The data is compressed and in base64, so nothing of the
 * project's is ever parsed as HTML; and the page's policy lets it load nothing and run only its own script.
 */
export function htmlOf(data: ReportData): string {
  const asset = (path: string): string => readText(assetPath(path));
  const [script, style] = [asset('dist/report.js'), asset('dist/report.css')];
  const hash = createHash('sha256').update(script).digest('base64');
  const parts: Record<string, string> = {
    // VS Code adds a style sheet of its own to a webview, so styles cannot be tied to a hash.
    policy: `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-${hash}'">`,
    style: `<style>${style}</style>`,
    data: `<script id="data" type="application/gzip">${gzipSync(JSON.stringify(data)).toString('base64')}</script>`,
    script: `<script>${script}</script>`,
  };
  return asset('media/report/page.html').replace(/<!-- (\w+) -->/g, (_, name: string) => parts[name]!);
}

export function isReport(text: string): boolean {
  return text.includes('<title>WhoTests report</title>') && text.startsWith('<!doctype html>');
}
