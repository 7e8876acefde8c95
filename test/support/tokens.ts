import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';

/** The o200k tokens of a text, or of all that an MCP tool result hands a model. */
export function tokens(reply) {
  if (typeof reply === 'string') return countTokens(reply);
  const structured = reply.structuredContent ? JSON.stringify(reply.structuredContent) : '';
  return countTokens(reply.content.map((part) => part.text).join('\n') + structured);
}
