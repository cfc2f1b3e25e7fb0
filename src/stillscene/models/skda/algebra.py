"""Vectors of three values and symmetric 3x3 matrices, for kernels.

Both are tuples, which stay in registers. A matrix holds its upper triangle, row by row.
"""

from typing import TypeAlias

from stillscene.compute import helper
from stillscene.compute.lanes import Lanes, f32, where

Vector: TypeAlias = tuple[Lanes, Lanes, Lanes]
Matrix: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]


@helper
def plus(u: Vector, v: Vector) -> Vector:
    return u[0] + v[0], u[1] + v[1], u[2] + v[2]


@helper
def minus(u: Vector, v: Vector) -> Vector:
    return u[0] - v[0], u[1] - v[1], u[2] - v[2]


@helper
def times(factor: Lanes, v: Vector) -> Vector:
    return factor * v[0], factor * v[1], factor * v[2]


@helper
def dot(u: Vector, v: Vector) -> Lanes:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@helper
def squared_distance(u: Vector, v: Vector) -> Lanes:
    difference = minus(u, v)
    return dot(difference, difference)


@helper
def either(condition: Lanes, u: Vector, v: Vector) -> Vector:
    """Like `where`, for vectors."""
    return where(condition, u[0], v[0]), where(condition, u[1], v[1]), where(condition, u[2], v[2])


@helper
def either_matrix(condition: Lanes, a: Matrix, b: Matrix) -> Matrix:
    """Like `where`, for matrices."""
    return either(condition, a[:3], b[:3]) + either(condition, a[3:], b[3:])


@helper
def diagonal(value: Lanes) -> Matrix:
    """Return a multiple of the identity."""
    return value, f32(0), f32(0), value, f32(0), value


@helper
def plus_diagonal(a: Matrix, value: Lanes) -> Matrix:
    """Add a multiple of the identity."""
    return a[0] + value, a[1], a[2], a[3] + value, a[4], a[5] + value


@helper
def add_outer(a: Matrix, factor: Lanes, v: Vector) -> Matrix:
    """Add a multiple of the product of a column and its transpose."""
    u = times(factor, v)
    return plus(a[:3], times(u[0], v)) + plus(a[3:], (u[1] * v[1], u[1] * v[2], u[2] * v[2]))


@helper
def scaled(factor: Lanes, a: Matrix) -> Matrix:
    return times(factor, a[:3]) + times(factor, a[3:])


@helper
def add_scaled(a: Matrix, factor: Lanes, b: Matrix) -> Matrix:
    """Return a + factor * b."""
    return plus(a[:3], times(factor, b[:3])) + plus(a[3:], times(factor, b[3:]))


@helper
def transform(a: Matrix, v: Vector) -> Vector:
    """Return the product of a matrix and a column."""
    return dot((a[0], a[1], a[2]), v), dot((a[1], a[3], a[4]), v), dot((a[2], a[4], a[5]), v)


@helper
def adjugate(a: Matrix) -> tuple[Matrix, Lanes]:
    """Return the adjugate and the determinant, whose quotient is the inverse."""
    cofactors = (
        a[3] * a[5] - a[4] * a[4],
        a[2] * a[4] - a[1] * a[5],
        a[1] * a[4] - a[2] * a[3],
        a[0] * a[5] - a[2] * a[2],
        a[1] * a[2] - a[0] * a[4],
        a[0] * a[3] - a[1] * a[1],
    )
    return cofactors, dot(a[:3], cofactors[:3])


@helper
def inverse(a: Matrix) -> Matrix:
    cofactors, determinant = adjugate(a)
    return scaled(1 / determinant, cofactors)
