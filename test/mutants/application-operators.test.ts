import { beforeAll, expect, test } from 'vitest';
import { loadParser } from '../../src/python/parser.ts';
import { all } from './support.ts';

beforeAll(loadParser);

const HEAD = 'async def f():\n    z = None\n    ';

/** What one operator turns a statement into. */
const changed = (operator, statement) =>
  all(`${HEAD}${statement}\n`)
    .filter((mutant) => mutant.operator === operator)
    .map(({ mutated }) => mutated.slice(HEAD.length).trimEnd());

test.each([
  ['x = A.objects.filter(a=1, b=2)', ['x = A.objects.filter(b=2)', 'x = A.objects.filter(a=1)']],
  [
    'x = A.objects.filter(a=1).exclude(b=2)',
    ['x = A.objects.filter(a=1)', 'x = A.objects.all().exclude(b=2)'],
  ],
  ['x = user.orders.filter(paid=True)', ['x = user.orders.filter()']],
  ['x = qs.filter(q)', ['x = qs']],
  ['x = Q(a=1) & Q(b=2)', ['x = Q(b=2)', 'x = Q(a=1)']],
  ['x = Q(a=1) | Q(b=2) | c', ['x = Q(a=1) | Q(b=2)', 'x = Q(b=2) | c', 'x = Q(a=1) | c']],
  [
    'x = get_object_or_404(A, pk=k, owner=u)',
    ['x = get_object_or_404(A, owner=u)', 'x = get_object_or_404(A, pk=k)'],
  ],
  ['x = A.objects.get(pk=k, owner=u)', ['x = A.objects.get(owner=u)', 'x = A.objects.get(pk=k)']],
  ['x = select(A).where(A.owner == u)', ['x = select(A)']],
  ['x = and_(A.a == 1, A.b.in_(c))', ['x = and_(A.b.in_(c))', 'x = and_(A.a == 1)']],
  ['x = A.query.filter_by(owner=u)', ['x = A.query.filter()']],
  ['x = df[(df.a > 1) & df.b]', ['x = df', 'x = df[df.b]', 'x = df[(df.a > 1)]']],
  ['x = df.loc[df.a.notna(), c]', ['x = df.loc[slice(None), c]']],
  ['x = df.query("a > 1")', ['x = df']],
  ...[
    'x = A.objects.get(pk=k)',
    'x = requests.get(url=u, params=p)',
    'x = fnmatch.filter(names, pattern)',
    'x = np.where(a > 1, a, b)',
    'x = df.filter(items=a)',
    'x = db.query("select 1 where a > 1")',
    'x = flags & mask',
    'x = names[a > 1]',
    'df[df.a > 1] = b',
  ].map((statement) => [statement, []]),
])('filter: %s', (statement, expected) => expect(changed('filter', statement)).toEqual(expected));

test.each([
  ['guard', 'if not u.is_staff: raise PermissionDenied', ['if False: raise PermissionDenied']],
  ['guard', 'if a.owner != u: abort(403)', ['if False: abort(403)']],
  ['guard', 'if a: raise HTTPException(404)', []],
  ['guard', 'if a == u: b()\n    else: abort(403)', ['if True: b()\n    else: abort(403)']],
  ['guard', 'if a == u: return b\n    raise Forbidden', ['if True: return b\n    raise Forbidden']],
  ['guard', 'if a.owner != r.user: raise Http404', ['if False: raise Http404']],
  ['guard', 'if not u.is_authenticated: return None', []],
  ['guard', 'self.check_object_permissions(r, a)', ['pass']],
  ['link', 'x = q.order_by(a).limit(n)', ['x = q.order_by(a)', 'x = q.limit(n)']],
  ['link', 'x = np.clip(df.dropna(), a, b)', ['x = np.clip(df, a, b)']],
  ['commit', 'await db.commit()', ['pass']],
  [
    'lock',
    'with transaction.atomic(), open(a): b',
    ['with __import__("contextlib").ExitStack(), open(a): b'],
  ],
  ['lock', 'async with self._lock: b', ['async with __import__("contextlib").AsyncExitStack(): b']],
  ['lock', 'with self.block, clock: b', []],
  ['lock', 'x = A.objects.select_for_update().get()', ['x = A.objects.all().get()']],
  ['timeout', 'x = get(url, timeout=t)', ['x = get(url)']],
  ['timeout', 'x = await wait_for(a(), t)', ['x = await wait_for(a(), None)']],
  [
    'timeout',
    'async with asyncio.timeout(t): b',
    ['async with __import__("contextlib").AsyncExitStack(): b'],
  ],
  ['timeout', 'x = get(url, timeout=None)', []],
  ['frame', 'x = a.merge(b, on="k", how="left")', ['x = a.merge(b, on="k", how="inner")']],
  ['frame', 'x = a.merge(b, on="k")', ['x = a.merge(b, on="k", how="left")']],
  ['frame', 'x = session.merge(b)', []],
  ['frame', 'x = a.drop_duplicates(keep="last")', ['x = a.drop_duplicates(keep="first")']],
  ['frame', 'x = a.max(axis=1)', ['x = a.min(axis=1)', 'x = a.max(axis=0)']],
  ['frame', 'x = a.gt(b)', ['x = a.ge(b)']],
  ['frame', 'x = a.sort_values("k")', ['x = a.sort_values("k", ascending=False)']],
  ['frame', 'x = a.agg(sum=("min", "sum"))', ['x = a.agg(sum=("min", "mean"))']],
  [
    'frame',
    `x = a.query("b > 1 and c == '<'")`,
    ['b >= 1 and c ==', 'b > 1 or c ==', 'b > 1 and c !='].map((each) => `x = a.query("${each} '<'")`),
  ],
  ['frame', 'x = a.drop(b, axis=1), A.objects.all().first()', []],
  ['constant', 'x = df["a"], df[["a", "b"]], df.groupby("a").sum(axis=1), render(r, "a.html")', []],
  ['constant', 'df["a"] = df.fillna("b")', ['df[""] = df.fillna("b")', 'df["a"] = df.fillna("")']],
])('%s: %s', (operator, statement, expected) => expect(changed(operator, statement)).toEqual(expected));

const declared = (code) =>
  all(code)
    .filter(({ declaredAt }) => declaredAt)
    .map(
      ({ name, operator, removed, replacement }) => `${name} ${operator}: ${removed ?? `→ ${replacement}`}`,
    );

test('guards, wherever they are declared', () => {
  const code = `
    router = APIRouter(dependencies=[Depends(a), Depends(b)])
    app.include_router(router, dependencies=[Depends(c)])
    admin = AdminAPIRouter(prefix="/admin")
    urlpatterns = [path("", login_required(V.as_view()))]

    @auth.route("/login")
    @admin.action
    @login_manager.user_loader
    @login_not_required
    @permission_required("shop.view")
    @transaction.atomic
    def view(request): pass

    @login_required
    def excused(request): pass  # pragma: no mutate

    @method_decorator(login_required, name="dispatch")
    class V(LoginRequiredMixin, FormMixin, View):
        permission_classes = (IsOwner, AllowAny)
        decorators = [login_required, cache.cached()]
        queryset = A.objects.filter(public=True)

        @action(permission_classes=[IsAdminUser])
        def get(self): pass

    @router.get("/", dependencies=[Depends(d)])
    def route(me: CurrentUser, body: AuthRequest, db=Depends(get_db), page=Depends(paging), _=Depends(e)):
        return page
  `;
  expect(declared(code)).toEqual([
    'view guard: @permission_required("shop.view")',
    'view lock: @transaction.atomic',
    'V guard: @method_decorator(login_required, name="dispatch")',
    'V guard: LoginRequiredMixin',
    'V guard: IsOwner',
    'V guard: login_required',
    'V filter: .filter(public=True)',
    'V::get guard: IsAdminUser',
    'route guard: Depends(d)',
    'route guard: me: CurrentUser',
    'route guard: Depends(e)',
    'router guard: Depends(a)',
    'router guard: Depends(b)',
    'app guard: Depends(c)',
    'admin guard: AdminAPIRouter',
    'urlpatterns guard: login_required',
  ]);
  expect(all(code).find(({ removed }) => removed === 'IsOwner').replacement).toBe('(AllowAny,)');
});

test('constraints of fields', () => {
  const code = `
    class A(BaseModel):
        a: Annotated[int, Field(gt=0, description="a")]
        b: PositiveInt
        c = models.CharField(max_length=5, unique=True, validators=[MinLengthValidator(2)])
        d = mapped_column(nullable=False, index=True)
        class Meta:
            unique_together = ("a", "b")
  `;
  expect(declared(code)).toEqual([
    'A constraint: gt=0',
    'A constraint: → Field(ge=0, description="a")',
    'A constraint: → int',
    'A constraint: → models.CharField(max_length=6, unique=True, validators=[MinLengthValidator(2)])',
    'A constraint: unique=True',
    'A constraint: MinLengthValidator(2)',
    'A constraint: → MinLengthValidator(1)',
    'A constraint: nullable=False',
    'A::Meta constraint: unique_together = ("a", "b")',
  ]);
});

test('a constant that is left out keeps its place in the numbering, on which stored results rest', () => {
  const last = (statement) => all(`def f():\n    x = ${statement}, "b"\n`).at(-1).id;
  expect(last('df["a"]')).toBe(last('g("a")'));
});
