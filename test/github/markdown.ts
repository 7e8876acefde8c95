import { parsers } from 'prettier/plugins/markdown';

/** All of some Markdown that is neither a code span nor a code block, by the judgement of a real parser. */
export function outsideCode(markdown) {
  const textOf = ({ type, value = '', url = '', children = [] }) =>
    type === 'code' || type === 'inlineCode' ? '' : value + url + children.map(textOf).join('');
  return textOf(parsers.markdown.parse(markdown, {}));
}
