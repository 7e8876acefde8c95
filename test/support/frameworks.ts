import { pythonWith } from './python.ts';

// Interpreters for the tests of applications. Each is made once, so tests share these few.

export const djangoPython = () =>
  pythonWith(
    'django==5.2.20',
    'pytest-django==4.14.0',
    'djangorestframework==3.18.3',
    'factory-boy==3.3.3',
    'psycopg[binary]==3.2.13',
  );

/** FastAPI and Flask, with SQLAlchemy, pydantic, Jinja and pytest-asyncio. */
export const webPython = () =>
  pythonWith(
    'fastapi==0.162.5',
    'httpx==0.29.0',
    'flask==3.1.3',
    'flask-login==0.6.3',
    'sqlalchemy==2.0.59',
    'psycopg[binary]==3.2.13',
    'pytest-asyncio==1.5.0',
  );

export const pandasPython = () => pythonWith('pandas==2.3.3');
